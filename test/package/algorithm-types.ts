// Only compiled, by public-names.test.js.
import type { Float32, Int32, Vector } from 'apache-arrow';
import {
  bool,
  type DeviceArray,
  f16,
  f32,
  f64,
  func,
  i32,
  i64,
  selectDevice,
  struct,
  u8,
  type u32,
  type u64,
} from 'offlane';
import {
  argsort,
  fft,
  filter,
  gather,
  groupBy,
  histogram,
  map,
  matmul,
  quantile,
  reduce,
  scan,
  sort,
  topK,
  unique,
} from 'offlane/algorithms';

const device = selectDevice();
const Point = struct({ x: f32, y: f32 });
const [reals, bytes, longs, points] = [
  device.alloc(f32, 1),
  device.alloc(u8, 1),
  device.alloc(i64, 1),
  device.alloc(Point, 1),
];
const lengthOf = func({ args: [Point], returns: f32 }, (_, { x, y }) => Math.hypot(x, y));
const scale = func({ args: [f32, u8], returns: i32 }, (_, x, factor) => x * factor);
const higher = func({ args: [Point, Point], returns: Point }, (_, a, b) => (a.y < b.y ? b : a));
const isPositive = func({ args: [f32], returns: bool }, (_, x) => x > 0);

(await reduce(reals)) satisfies number;
(await reduce(longs, 'max')) satisfies bigint;
for (const operation of ['sum', 'min'] as const) (await reduce(reals, operation)) satisfies number;
(await reduce(points, higher)) satisfies { x: number; y: number };
(await map(points, lengthOf)) satisfies DeviceArray<typeof f32>;
(await map([reals, bytes], scale)) satisfies DeviceArray<typeof i32>;
(await filter(reals, isPositive)) satisfies DeviceArray<typeof f32>;
(await histogram(bytes, { bins: 256 })) satisfies DeviceArray<typeof u32>;
(await matmul(bytes, bytes.transpose())) satisfies DeviceArray<typeof u32>;
(await matmul(bytes, bytes, { into: longs })) satisfies typeof longs;
(await matmul(new Int16Array(2), new Int16Array(2))) satisfies Float64Array;
(await fft(reals, { inverse: true })) satisfies DeviceArray<typeof f32>;
(await fft(new Uint8Array(2))) satisfies Float64Array;
(await matmul(reals, reals, { rows: 1, inner: 1, columns: 1 })) satisfies DeviceArray<typeof f32>;
await scan(reals, 'max');
await scan(points, higher);
await sort(reals, { values: points });

device.alloc(f16, new Float16Array(1));
// @ts-expect-error: only f16 takes it
device.alloc(f32, new Float16Array(1));
// @ts-expect-error: structs have no sum
await reduce(points, 'sum');
// @ts-expect-error: the func takes another type
await map(reals, lengthOf);
// @ts-expect-error: the arrays are in the wrong order
await map([bytes, reals], scale);
// @ts-expect-error: structs have no order
await sort(points);
// @ts-expect-error: the matrices are of two types
await matmul(reals, bytes, { rows: 1, inner: 1, columns: 1 });

/** Compiles only if the value has exactly that type, which `any` and `never` have not. */
declare function exactly<Wanted>(): <Given>(
  value: Given,
  ...same: 0 extends 1 & Given ? [never] : [Given, Wanted] extends [Wanted, Given] ? [] : [never]
) => void;
type Of<T extends DeviceArray['type']> = DeviceArray<T>;
declare const [plain, shops, amounts]: [Float32Array, Vector<Int32>, Vector<Float32>];

exactly<Of<typeof f32>>()(await map([reals, plain, 2], (x, y, gain) => x * y * gain));
exactly<Of<typeof f64>>()(await map([reals, bytes], (x, y) => x + y));
exactly<Of<typeof bool>>()(await map(points, ({ x }) => x > 0));
exactly<Of<typeof i64>>()(await map([longs, 1n], (x, y) => x + y));
exactly<Of<typeof u8>>()(await map(reals, (x) => x, { type: u8 }));
exactly<Of<typeof u8>>()(await map(reals, (x) => x, { into: bytes }));
exactly<Of<typeof Point>>()(await map(points, ({ x, y }) => ({ x: y, y: x })));
exactly<Float32Array>()(await map(plain, Math.sqrt, { device }));
exactly<Float64Array>()(await map(shops, (x) => x / 2));
exactly<Float32Array>()(await filter(plain, (x) => x > 0));
exactly<[Int32Array, Float32Array]>()(await filter([shops, 20, amounts], (_, least, amount) => amount > least));
exactly<[Of<typeof i64>, Of<typeof f32>]>()(await filter([longs, plain], (id) => id > 0n));
exactly<number>()(await reduce(longs, 'mean'));
exactly<number>()(await reduce(longs, 'argmax'));
exactly<number>()(await reduce(reals, (a, b) => a * b));
exactly<number>()(await reduce(points, 'sum', { map: ({ x }) => x > 0 }));
exactly<Of<typeof f32>>()(await reduce([reals, plain], 'sum', { axis: 0, map: (x, y) => x * y }));
exactly<Of<typeof u64>>()(await reduce(bytes, 'sum', { axis: 0 }));
exactly<Of<typeof f64>>()(await reduce(bytes, 'sum', { axis: 0, type: f64 }));
exactly<Of<typeof u32>>()(await reduce(reals, 'argmin', { axis: -1 }));
exactly<Float32Array>()(await scan(plain, (a, b) => a * b));
exactly<Float32Array>()(await sort(amounts, { nulls: 0 }));
exactly<Of<typeof u32>>()(await argsort(longs));
exactly<{ values: Float32Array; indices: Uint32Array }>()(await topK(plain, 1));
exactly<number>()(await quantile(reals, 0.5));
exactly<number[]>()(await quantile(amounts, [0.5, 0.9]));
exactly<Of<typeof Point>>()(await gather(points, Int32Array.of(0)));
exactly<Of<typeof Point>>()(await gather(points, [[0], [1]]));
exactly<Int32Array>()(await unique(shops));
exactly<{ keys: Int32Array; values: Float32Array }>()(await groupBy(shops, amounts));
exactly<{ keys: Of<typeof u8>; values: Of<typeof u32> }>()(await groupBy(bytes, points, 'count'));
exactly<Of<typeof i64>>()((await groupBy(bytes, longs, (a, b) => a | b)).values);
device.createGraph((queue) => {
  exactly<Of<typeof f32>>()(map(reals, (x) => -x, { queue }));
  exactly<Of<typeof f32>>()(reduce(reals, 'max', { queue }));
  // @ts-expect-error: its size is not known
  filter(reals, isPositive, { queue });
});
// @ts-expect-error: the elements are bigints
await map(longs, (x) => Math.sqrt(x));
// @ts-expect-error: a function gets no index
await map(reals, (x: number, index: number) => x + index);
// @ts-expect-error: there is no such option
await reduce(reals, 'sum', { axes: 0 });
// @ts-expect-error: there is no such operation
await reduce(reals, 'median');
// @ts-expect-error: keys are integers
await groupBy(reals, reals);
// @ts-expect-error: indices are integers
await gather(reals, reals);
exactly<number>()(await reduce([reals, plain], (a, b) => a * b, { map: (x, y) => x - y }));
exactly<bigint>()(await reduce(bytes, (a: bigint, b: bigint) => a * b, { map: (x) => BigInt(x) }));
exactly<Of<typeof f32>>()(await reduce(reals, { axis: 0 }));
exactly<number>()(await reduce([reals, 2], { map: (x, least) => x > least }));
exactly<Float32Array>()(await scan(plain, { exclusive: true }));
exactly<Float32Array>()((await groupBy(shops, amounts, { nulls: 0 })).values);
exactly<Of<typeof f64>>()(await reduce(bytes, (a, b) => a + b, { axis: 0 }));
exactly<Of<typeof u8>>()(await reduce(bytes, (a, b) => a ^ b, { axis: 0, type: u8 }));
exactly<Float64Array>()((await groupBy(shops, shops, Math.max)).values);
