// The eight workloads as one would write them in plain JavaScript, with the kernels' arguments. They are also the answers.

/** Abramowitz and Stegun's formula 26.2.17, which is good to 1e-7. JavaScript has no erf. */
function normalBelow(x) {
  const t = 1 / (1 + 0.2316419 * Math.abs(x));
  const series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
  const tail = series * Math.exp(-0.5 * x * x) * 0.3989422804014327;
  return x > 0 ? 1 - tail : tail;
}

export const plain = {
  triad(sums, offsets, terms, scale) {
    for (let i = 0; i < sums.length; i++) sums[i] = offsets[i] + scale * terms[i];
  },

  /** The whole sum goes to the first element. */
  dotProduct(sums, left, right) {
    let total = 0;
    for (let i = 0; i < left.length; i++) total += left[i] * right[i];
    sums[0] = total;
  },

  stencil(after, before, side) {
    for (let y = 0; y < side; y++) {
      for (let x = 0; x < side; x++) {
        const at = y * side + x;
        if (x === 0 || y === 0 || x === side - 1 || y === side - 1) after[at] = before[at];
        else after[at] = (before[at] + before[at - 1] + before[at + 1] + before[at - side] + before[at + side]) * 0.2;
      }
    }
  },

  /** Row by row, which is the order that suits the cache. */
  matmul(product, left, right, side) {
    product.fill(0);
    for (let y = 0; y < side; y++) {
      for (let i = 0; i < side; i++) {
        const factor = left[y * side + i];
        for (let x = 0; x < side; x++) product[y * side + x] += factor * right[i * side + x];
      }
    }
  },

  nbody(forces, xs, ys, zs) {
    for (let body = 0; body < forces.length; body++) {
      const [x, y, z] = [xs[body], ys[body], zs[body]];
      let forceX = 0;
      let forceY = 0;
      let forceZ = 0;
      for (let other = 0; other < xs.length; other++) {
        const dx = xs[other] - x;
        const dy = ys[other] - y;
        const dz = zs[other] - z;
        const nearness = 1 / Math.sqrt(dx * dx + dy * dy + dz * dz + 0.01);
        const weight = nearness * nearness * nearness;
        forceX += dx * weight;
        forceY += dy * weight;
        forceZ += dz * weight;
      }
      forces[body] = Math.sqrt(forceX * forceX + forceY * forceY + forceZ * forceZ);
    }
  },

  mandelbrot(escapes, side, most) {
    for (let y = 0; y < side; y++) {
      for (let x = 0; x < side; x++) {
        const startRe = x * (3 / side) - 2;
        const startIm = y * (3 / side) - 1.5;
        let re = 0;
        let im = 0;
        let count = 0;
        for (; count < most && re * re + im * im <= 4; count++) {
          const nextRe = re * re - im * im + startRe;
          im = 2 * re * im + startIm;
          re = nextRe;
        }
        escapes[y * side + x] = count;
      }
    }
  },

  blackScholes(prices, spots, strikes, terms) {
    const [rate, volatility] = [0.02, 0.3];
    for (let i = 0; i < prices.length; i++) {
      const deviation = volatility * Math.sqrt(terms[i]);
      const upper = (Math.log(spots[i] / strikes[i]) + (rate + volatility ** 2 / 2) * terms[i]) / deviation;
      const discounted = strikes[i] * Math.exp(-rate * terms[i]);
      prices[i] = spots[i] * normalBelow(upper) - discounted * normalBelow(upper - deviation);
    }
  },

  histogram(totals, bytes) {
    for (let i = 0; i < bytes.length; i++) totals[bytes[i]]++;
  },
};
