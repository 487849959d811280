// Compiled by types.test.js and never run. Each line after an expectation must fail to compile, and no other.
import { f32, f64, i64, inout, input, kernel, localMemory, type Program, selectDevice, struct } from 'offlane';

const Point = struct({ x: f32 });
const move = kernel({ args: [f32, i64, Point, input(f32), inout(Point)] }, () => {});
const device = selectDevice();
const { queue } = device;
const reals = device.alloc(f32, [1, 2]);
const points = device.alloc(Point, [{ x: 1 }]);
declare const program: Program;

queue.launch(move, 1, [1, 2n, { x: 1 }, reals, points]);
await device.run(move, { global: [1] }, [1, 2, Point.pack([{ x: 1 }]), new Float32Array(1), new Uint8Array(4)]);
queue.launch(program.kernel('any'), [1, 1], [reals, null, 1n, localMemory(4)]);
(await reals.read()) satisfies Float32Array;

// @ts-expect-error: too few arguments
queue.launch(move, 1, [1, 2n]);
// @ts-expect-error: an array of another type
queue.launch(move, 1, [1, 2n, { x: 1 }, device.alloc(f64, 1), points]);
// @ts-expect-error: a typed array of another type
await device.run(move, 1, [1, 2n, { x: 1 }, new Float64Array(1), points]);
// @ts-expect-error: null is only for images
queue.launch(move, 1, [1, 2n, { x: 1 }, null, points]);
// @ts-expect-error: a struct without its field
queue.launch(move, 1, [1, 2n, { y: 1 }, reals, points]);
// @ts-expect-error: a value of another type
queue.fill(reals, 1n);
// @ts-expect-error: data of another type
device.alloc(f32, new Int32Array(1));

device.createGraph((recorder) => {
  const node = recorder.launch(move, 1, [1, 2n, { x: 1 }, reals, points]);
  node.update({ args: [2, 2n, { x: 1 }, reals, points] });
  // @ts-expect-error: an update is checked as a launch is
  node.update({ args: [true, 2n, { x: 1 }, reals, points] });
});
