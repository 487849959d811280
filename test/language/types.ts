// types.test.js has tsc check this file. Nothing here is run.
import { bool, f32, f64, func, i32, inout, input, kernel, output, selectDevice, struct, u8, u64 } from 'offlane';

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<Actual>(value: Actual): {
  is<Wanted>(...proof: Same<Actual, Wanted> extends true ? [] : [never]): void;
};

const Point = struct({ x: f32, y: f32 });
const Body = struct({ at: Point, id: u64, alive: bool });
const norm = func({ args: [Point], returns: f32 }, (_, { x, y }) => Math.hypot(x, y));
const clear = func({ args: [output(f32), i32] }, (_, values, at) => {
  values[at] = 0;
});

// @ts-expect-error the result is a number
func({ args: [f32], returns: f32 }, (_, x) => x > 0);

const use = { norm, clear, Point, size: 64, weights: [0.5, 0.25], bytes: Uint8Array.of(1), limits: { low: -1 } };

const everything = kernel(
  { args: [f32, u64, bool, input(Body), inout(Body), output(f32)], use },
  (k, a, big, flag, from, to, y) => {
    typeOf(a).is<number>();
    typeOf(big).is<bigint>();
    typeOf(flag).is<boolean>();
    typeOf(to[0].id).is<bigint>();
    typeOf(k.norm(from[0].at) + k.size + k.weights[1] + k.bytes[0] + k.limits.low + y.length).is<number>();
    typeOf(k.u64(a)).is<bigint>();
    typeOf(k.local(k.Point, k.size)[0].x).is<number>();
    typeOf(k.array(k.i64, 2)[0]).is<bigint>();
    typeOf(k.group.reduce(1)).is<number>();
    typeOf(k.atomic.add(y, 0, 1)).is<number>();
    for (const body of from) to[k.globalId.x] = body;
    to[0].at.x = k.subgroup.shuffle(a, 1);
    k.clear(y, 0);

    // @ts-expect-error an input is read-only
    from[0] = to[0];
    // @ts-expect-error and so are its fields
    from[0].at.x = 1;
    // @ts-expect-error a table is read-only
    k.weights[0] = 1;
    // @ts-expect-error the elements are numbers
    y[0] = big;
    // @ts-expect-error the elements are numbers
    k.atomic.add(y, 0, 1n);
    // @ts-expect-error it is not in `use`
    k.missing;
    // @ts-expect-error a Point has a y
    k.norm({ x: 1 });
  },
);

kernel({ args: [input(f32)], use: { clear } }, (k, x) => {
  // @ts-expect-error an atomic writes
  k.atomic.add(x, 0, 1);
  // @ts-expect-error the func writes
  k.clear(x, 0);
});

// @ts-expect-error there is one argument
kernel({ args: [f32] }, (_, a, b) => a + b);
// @ts-expect-error a real type is f32 or f64
kernel({ args: [], real: i32 }, () => {});

const device = selectDevice();
const scale = kernel({ args: [f32, inout(f32)], real: f64 }, (k, a, x) => (x[k.globalId.x] *= a));
const bodies = device.alloc(Body, 4);

const pixels = device.alloc(u8, new Uint8ClampedArray(4));
typeOf(pixels.subarray(1).read()).is<Promise<Uint8ClampedArray<ArrayBuffer>>>();
const lighten = kernel({ args: [inout(u8)] }, (k, x) => (x[k.globalId.x] += 50));
device.run(lighten, 4, [pixels]);
device.run(lighten, 4, [new Uint8ClampedArray(4)]);

device.run(scale, 4, [2, new Float32Array(4)]);
device.run(scale, 4, [2, device.alloc(f32, 4)]);
device.run(everything, 4, [
  1,
  2n,
  true,
  bodies,
  Body.pack([{ at: { x: 0, y: 0 }, id: 1n, alive: true }]),
  new Float32Array(4),
]);
// @ts-expect-error the elements are f32
device.run(scale, 4, [2, new Float64Array(4)]);
// @ts-expect-error the elements are f32
device.run(scale, 4, [2, device.alloc(u8, 4)]);
// @ts-expect-error an argument is missing
device.run(scale, 4, [2]);
// @ts-expect-error the first is a number
device.queue.launch(scale, 4, ['2', new Float32Array(4)]);

const ranked = kernel({ args: [input(f32, 2), output(f32, 3), inout(f32, 1)] }, (_, matrix, block, line) => {
  typeOf(matrix.shape).is<readonly [number, number]>();
  typeOf(block[0].shape).is<readonly [number, number]>();
  typeOf(line.shape).is<readonly [number]>();
  for (const row of matrix) block[0][1][2] = row[0] + line[0];
  // @ts-expect-error a row is not a number
  line[0] = matrix[0];
  // @ts-expect-error a row cannot be assigned
  block[0][1] = 1;
  // @ts-expect-error it is an input
  matrix[0][0] = 1;
  // @ts-expect-error it has only two axes
  matrix.shape[2];
});
const table = device.alloc(f32, [
  [1, 2],
  [3, 4],
]);
device.run(ranked, 1, [table.transpose(), device.alloc(f32, { shape: [1, 2, 3] }), new Float32Array(1)]);
// @ts-expect-error a typed array has one axis
device.run(ranked, 1, [new Float32Array(4), table, table]);
