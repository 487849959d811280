// Only compiled, by public-names.test.js.
import { bool, type DeviceArray, f16, f32, func, i32, i64, selectDevice, struct, u8, type u32 } from 'offlane';
import { filter, histogram, map, matmul, reduce, scan, sort } from 'offlane/algorithms';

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
