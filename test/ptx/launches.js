// Launches of the kernels in kernels.cl, at a given size. Tests run each in two ways and compare the arrays.

const reals = (length) => Float32Array.from({ length }, (_, index) => ((index * 37) % 101) / 8);
const bytes = (length) => Uint8Array.from({ length }, (_, index) => index * 151 + 7);
const integers = (length, of = (index) => (index * 73) % 41) => Int32Array.from({ length }, (_, index) => of(index));
const raggedStarts = (rows) => integers(rows + 1, (row) => (row * (row - 1)) / 2);

/** Each gives a range and arguments for a size `n`, which need not be round. */
export const LAUNCHES = {
  scale: (n) => [{ global: [n + 8] }, [reals(n + 8), reals(n + 8), 1.5, n]],
  transposeNaive: (n) => [{ global: [n, n] }, [reals(n * n), reals(n * n), n]],
  transposeTiled: (n) => [{ global: [32, 32], local: [16, 16] }, [reals(32 * (n + 32)), reals(32 * (n + 32)), n + 32]],
  sparseRows: (n, starts = raggedStarts(n)) => {
    return [{ global: [n] }, [reals(n), starts, integers(starts[n]), reals(starts[n]), reals(41)]];
  },
  offDiagonal: (n, starts = raggedStarts(n)) => {
    const values = BigInt64Array.from(integers(starts[n]).reverse(), BigInt);
    return [{ global: [n] }, [integers(n), starts, integers(starts[n]), values, integers(41)]];
  },
  remainders: (n) => [{ global: [n] }, [integers(n), integers(n)]],
  blur: (n) => [{ global: [n, 5] }, [bytes(5 * n), bytes(5 * n), n, 5]],
  grey: (n) => [{ global: [n] }, [bytes(n), bytes(3 * n)]],
  hash: (n) => [{ global: [n] }, [integers(n), integers(n), n]],
  product: (n) => [{ global: [n, 3] }, [reals(3 * n), reals(3 * n), reals(n * n), n]],
  rowSums: (n) => [{ global: [4] }, [reals(4), reals(8 * n), 2 * n]],
  smooth: (n) => [{ global: [n] }, [reals(n), reals(n), reals(11), 11, n]],
  search: (n) => [{ global: [n] }, [integers(n), integers(n, (index) => 2 * index), integers(n), n]],
  unflatten: (n) => [{ global: [3 * n] }, [integers(3 * n), integers(3 * n), n]],
  groupSums: (n) => [{ global: [128], local: [64] }, [integers(2), integers(40 * n), 40 * n]],
  tally: (n) => [{ global: [64], local: [32] }, [integers(32), bytes(20 * n), 20 * n]],
  escape: (n) => [{ global: [n] }, [integers(n), 3 * n]],
  detour: (n) => [{ global: [n] }, [integers(n), integers(n), integers(41)]],
  swapPairs: (n) => [{ global: [n] }, [integers(4 * n)]],
  firstAbove: (n) => [{ global: [n] }, [integers(n), integers(2 * n), n]],
  twoSums: (n) => [{ global: [5] }, [integers(10), integers(4 * n + 20), n]],
  window: (n) => [{ global: [4, 3] }, [integers(12), bytes(12), 4, 3, n]],
  runningSums: (n) => [{ global: [2] }, [integers(2 * n), n]],
};
