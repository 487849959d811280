// kernels-openmp.c, through `offlane/openmp`. Each time includes all that the host does for a region.
import { selectDevice } from 'offlane';
import { loadLibrary } from 'offlane/openmp';

export async function open({ selector, library: path }) {
  const library = await loadLibrary(path, { device: selectDevice(selector) });
  const keep = library.func('void keep(int number, const void *contents, long bytes)');
  const fetch = library.func('void fetch(void *into)');
  const functions = {
    triad: library.func('void triad(int times, int length, float scale)'),
    dotProduct: library.func('double dotProduct(int times, int length)'),
    stencil: library.func('void stencil(int times, int side)'),
  };

  return async ({ name, size, args }) => {
    const arrays = args.filter((arg) => ArrayBuffer.isView(arg));
    for (const [number, array] of arrays.entries()) await keep(number, array, array.byteLength);
    const scalars = name === 'triad' ? [size, args.at(-1)] : [size];
    let total;
    return {
      async repeat(times) {
        total = await functions[name](times, ...scalars);
      },
      async read() {
        if (total !== undefined) return [total];
        await fetch(arrays[0]);
        return arrays[0];
      },
    };
  };
}
