// For shadows.test.js, which needs a file that declares none of these names.
import { f64, kernel, output, selectDevice } from 'offlane';
import { map, reduce } from 'offlane/algorithms';

const device = selectDevice('host');
kernel({ args: [output(f64)], use: { root: (x) => Math.sqrt(x) } }, (k, y) => {
  y[0] = Number(Math.abs(k.root(new Float32Array(4).length)));
});
const total = await reduce(await map(Float64Array.of(1, 4), (x) => Math.sqrt(x), { device }), 'sum', { device });
console.log(`${total} ${process.moduleLoadList.includes('NativeModule inspector')}`);
