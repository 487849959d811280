import { f32, selectDevice } from 'offlane';
import { fft, map, matmul, topK } from 'offlane/algorithms';
import { jobOf } from '../job-inputs.js';

const rectified = (sum, bias) => Math.max(sum + bias, 0);
const biased = (sum, bias) => sum + bias;

const RUNS = {
  async search(embeddings, query) {
    const scores = await matmul(embeddings, query);
    const { values, indices } = await topK(scores, 10);
    await indices.read();
    return [indices, values, scores];
  },
  async mlp(batch, ...parameters) {
    const layers = [batch];
    for (let at = 0; at < parameters.length; at += 2) {
      const sums = await matmul(layers[0], parameters[at]);
      layers.unshift(
        await map([sums, parameters[at + 1]], at + 2 < parameters.length ? rectified : biased, { into: sums }),
      );
    }
    return layers.slice(0, -1);
  },
  fft: async (pairs) => [await fft(pairs)],
};

export function open({ selector }) {
  const device = selectDevice(selector);
  const partsOf = (pairs) => pairs.transpose([2, 0, 1]);
  return async ({ name, arrays }) => {
    const inputs =
      name === 'fft'
        ? [device.alloc(f32, { shape: [...arrays[0].shape, 2] })]
        : arrays.map((array) => device.alloc(f32, array));
    if (name === 'fft')
      for (const [at, { data }] of arrays.entries())
        await partsOf(inputs[0])
          .slice([at, at + 1])
          .write(data);
    const free = (array) => array.dispose();
    return jobOf({
      run: () => RUNS[name](...inputs),
      read: ([result]) => (name === 'fft' ? partsOf(result) : result).read(),
      free,
      dispose: () => inputs.forEach(free),
    });
  };
}
