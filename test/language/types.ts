// types.test.js has tsc check this file. Nothing here is run.
import {
  bool,
  f32,
  f64,
  func,
  i32,
  inout,
  input,
  kernel,
  output,
  picture,
  sampler,
  selectDevice,
  struct,
  u8,
  u32,
  u64,
} from 'offlane';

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

const Tally = struct({ counts: [u32, 3], grid: [[Point, 2], 20] });
typeOf(Tally.get(new Uint8Array(), 0).counts).is<[number, number, number]>();
typeOf(Tally.get(new Uint8Array(), 0).grid[19][1].x).is<number>();
// @ts-expect-error it has three counts
Tally.set(new Uint8Array(), 0, { counts: [1, 2] });
// @ts-expect-error an array needs its length
struct({ counts: [u32] });

kernel({ args: [input(f32), inout(u64), inout(Tally), input(f32, 2)] }, (k, x, y, tallies, rows) => {
  typeOf(x.at(-1)).is<number | undefined>();
  typeOf(
    y
      .subarray(1)
      .fill(0n)
      .reduce((a, b) => a + b),
  ).is<bigint>();
  typeOf(x.map((v) => v * 2).sort()[0]).is<number>();
  typeOf(tallies.map(({ counts }) => counts.indexOf(1) > 0)[0]).is<boolean>();
  typeOf(rows.reduce((sum, row) => sum + row.indexOf(0), 0)).is<number>();
  typeOf(Math.max(...x, ...Float32Array.from(x))).is<number>();
  k.local(k.f32, k.localSize.x).set(x.subarray(0, 2), 1);
  new Float32Array(4).set(x);
  tallies[0].counts[k.globalId.x] += 1;
  // @ts-expect-error it is an input
  x.fill(0);
  // @ts-expect-error so is a part of it
  x.subarray(1)[0] = 1;
  // @ts-expect-error it holds bigints
  y.set(x);
});

const pictured = kernel(
  { args: [input(picture(2)), input(picture(1, u32)), sampler, output(picture(3))] },
  (_, from, labels, how, to) => {
    typeOf(from.sample(how, 0.5, 0.5)[3] + labels.read(labels.width - 1)[0] + to.depth).is<number>();
    to.write(0, 0, 0, from.read(0, 0));
    // @ts-expect-error it has two dimensions
    from.read(0);
    // @ts-expect-error it has no depth
    from.depth;
    // @ts-expect-error integers cannot be sampled
    labels.sample(how, 0);
    // @ts-expect-error it is an output
    to.read(0, 0, 0);
  },
);
const image = device.createPicture({ format: { order: 'r', type: 'f32' }, size: 1 });
device.run(pictured, { global: 1, seed: 1n }, [image, image, sampler(), image]);
// @ts-expect-error the third is a sampler
device.run(pictured, 1, [image, image, image, image]);
// @ts-expect-error a picture is read or written
inout(picture(2));
