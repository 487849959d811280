// What `Math.random` gives in a kernel, written from the papers on Philox4x32-10 and xoshiro128++.

const low = (wide) => wide & 0xffffffffn;

function philox(key, block) {
  for (let round = 0; round < 10; round++) {
    const [first, second] = [0xd2511f53n * block[0], 0xcd9e8d57n * block[2]];
    block = [(second >> 32n) ^ block[1] ^ key[0], low(second), (first >> 32n) ^ block[3] ^ key[1], low(first)];
    key = [low(key[0] + 0x9e3779b9n), low(key[1] + 0xbb67ae85n)];
  }
  return block;
}

/** The stream of one work-item, whose ids are below 2^32. */
export function streamOf(seed, x, y = 0, z = 0) {
  const wide = BigInt.asUintN(64, BigInt(seed));
  const state = Uint32Array.from(philox([low(wide), wide >> 32n], [x, 0, y, z].map(BigInt)), Number);
  const rotate = (word, count) => (word << count) | (word >>> (32 - count));
  const next = () => {
    const result = rotate(state[0] + state[3], 7) + state[0];
    const shifted = state[1] << 9;
    state[2] ^= state[0];
    state[3] ^= state[1];
    state[1] ^= state[2];
    state[0] ^= state[3];
    state[2] ^= shifted;
    state[3] = rotate(state[3], 11);
    return result;
  };
  return () => ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
}
