import { blockUntilReady, defaultDevice, init, jit, nn, numpy as np } from '@jax-js/jax';
import { jobOf, joined, topTen } from '../job-inputs.js';

const RUNS = {
  search: jit((embeddings, query) => [np.matmul(embeddings, query)]),
  mlp: jit((batch, ...parameters) => {
    let x = batch;
    for (let at = 0; at < parameters.length; at += 2) {
      x = np.matmul(x, parameters[at]).add(parameters[at + 1]);
      if (at + 2 < parameters.length) x = nn.relu(x);
    }
    return [x];
  }),
  fft: jit((real, imag) => {
    const spectrum = np.fft.fft({ real, imag });
    return [spectrum.real, spectrum.imag];
  }),
};

export async function open() {
  await init('wasm');
  defaultDevice('wasm');
  return ({ name, arrays }) => {
    const inputs = arrays.map(({ shape, data }) => np.array(data).reshape(shape));
    const free = (array) => array.dispose();
    let best;
    return jobOf({
      async run() {
        const results = await blockUntilReady(RUNS[name](...inputs.map((array) => array.ref)));
        if (name === 'search') best = topTen(await results[0].ref.data());
        return results;
      },
      read: (results) => best ?? joined(results.map((array) => array.ref.data())),
      free,
      dispose: () => inputs.forEach(free),
    });
  };
}
