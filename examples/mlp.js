// Runs the forward pass of a multilayer perceptron on a batch of inputs, and prints its first few predictions.
// Usage: node examples/mlp.js
import { f32, selectDevice } from 'offlane';
import { map, matmul, reduce } from 'offlane/algorithms';

const device = selectDevice();

/** Stands in for `device.alloc(f32, readNpy(path))`. */
function madeUp(...shape) {
  const values = Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, at) => Math.sin(at * at) / 6);
  return device.alloc(f32, values, { shape });
}

const layers = [
  [madeUp(784, 512), madeUp(512)],
  [madeUp(512, 256), madeUp(256)],
  [madeUp(256, 10), madeUp(10)],
];

async function forward(batch) {
  let x = batch;
  for (const [at, [weights, biases]] of layers.entries()) {
    const least = at < layers.length - 1 ? 0 : -Infinity;
    x = await map([await matmul(x, weights), biases, least], (sum, bias, floor) => Math.max(sum + bias, floor));
  }
  const alongRows = async (array, operation) => (await reduce(array, operation, { axis: 1 })).reshape([-1, 1]);
  const powers = await map([x, await alongRows(x, 'max')], (logit, most) => Math.exp(logit - most));
  return map([powers, await alongRows(powers, 'sum')], (power, total) => power / total);
}

const chances = await forward(madeUp(1024, 784));
const classes = await (await reduce(chances, 'argmax', { axis: 1 })).read();
for (let row = 0; row < 5; row++) {
  const chance = (await chances.slice([row, row + 1]).read())[classes[row]];
  console.log(`input ${row}: class ${classes[row]}, with a chance of ${chance.toFixed(4)}`);
}
