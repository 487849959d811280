// The shortest useful program. The benchmark times its whole process.
import { f32, inout, input, kernel, selectDevice } from 'offlane';

const saxpy = kernel({ args: [f32, input(f32), inout(f32)] }, ({ globalId }, a, x, y) => {
  y[globalId.x] += a * x[globalId.x];
});

const y = Float32Array.of(10, 20, 30);
await selectDevice(process.argv[2]).run(saxpy, y.length, [2, Float32Array.of(1, 2, 3), y]);
console.log(y.join());
