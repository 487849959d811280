import '@tensorflow/tfjs-backend-wasm';
import tf from '@tensorflow/tfjs-core';
import { jobOf, joined, topTen } from '../job-inputs.js';

/** Its WebAssembly back end has no FFT and no complex numbers, so there a transform is a product with these. */
function fourierMatrices(length) {
  return [Math.cos, Math.sin].map((wave) => {
    const entryAt = (_, at) => wave((-2 * Math.PI * Math.floor(at / length) * (at % length)) / length);
    return { shape: [length, length], data: Float32Array.from({ length: length * length }, entryAt) };
  });
}

const RUNS = {
  search: (embeddings, query) => [tf.matMul(embeddings, tf.reshape(query, [-1, 1]))],
  mlp(batch, ...parameters) {
    let a = batch;
    for (let at = 0; at < parameters.length; at += 2) {
      const activation = at + 2 < parameters.length ? 'relu' : 'linear';
      a = tf.fused.matMul({ a, b: parameters[at], bias: parameters[at + 1], activation });
    }
    return [a];
  },
  fft: (re, im, cos, sin) => [
    tf.sub(tf.matMul(re, cos), tf.matMul(im, sin)),
    tf.add(tf.matMul(re, sin), tf.matMul(im, cos)),
  ],
};

export async function open() {
  if (!(await tf.setBackend('wasm'))) throw new Error('TensorFlow.js could not start its WebAssembly back end');
  return ({ name, arrays }) => {
    const extra = name === 'fft' ? fourierMatrices(arrays[0].shape[1]) : [];
    const inputs = [...arrays, ...extra].map(({ shape, data }) => tf.tensor(data, shape));
    let best;
    return jobOf({
      run() {
        const results = tf.tidy(() => RUNS[name](...inputs));
        if (name === 'search') best = topTen(results[0].dataSync());
        return results;
      },
      read: (results) => best ?? joined(results.map((tensor) => tensor.data())),
      free: tf.dispose,
      dispose: () => tf.dispose(inputs),
    });
  };
}
