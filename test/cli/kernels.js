import { f32, i64, inout, input, kernel, output, struct } from 'offlane';

export const saxpy = kernel({ args: [f32, input(f32), inout(f32)] }, ({ globalId }, a, x, y) => {
  y[globalId.x] += a * x[globalId.x];
});

export const ramp = kernel({ name: 'ramp', args: [i64, struct({ step: i64 }), output(i64)] }, (k, from, slope, out) => {
  out[k.globalId.x] = from + slope.step * BigInt(k.globalId.x);
});

export const notAKernel = 5;
