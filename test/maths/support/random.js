import { createHash } from 'node:crypto';
import { nudge, roundTo } from './formats.js';

/** A stream of test inputs that depends only on its seed. */
export class Random {
  #seed;
  #blocks = 0;
  #bytes = Buffer.alloc(0);

  constructor(seed) {
    this.#seed = seed;
  }

  /** Unsigned, of up to 64 bits. */
  bits(count) {
    if (this.#bytes.length === 0) {
      this.#bytes = createHash('shake128', { outputLength: 4096 })
        .update(`${this.#seed} ${this.#blocks++}`)
        .digest();
    }
    const value = this.#bytes.readBigUInt64LE();
    this.#bytes = this.#bytes.subarray(8);
    return BigInt.asUintN(count, value);
  }

  between(from, to) {
    return from + (to - from) * Number(this.bits(53)) * 2 ** -53;
  }

  /** Both ends are included. */
  whole(from, to) {
    return Math.floor(this.between(from, to + 1));
  }

  pick(choices) {
    return choices[this.whole(0, choices.length - 1)];
  }

  sign() {
    return this.pick([-1, 1]);
  }

  /** Of either sign, and as likely in any binade of the range. */
  real(format, from = format.leastExponent, to = format.maxExponent) {
    return roundTo(format, this.sign() * this.between(1, 2) * 2 ** this.whole(from, to));
  }

  /** Mostly within a few last places of x, and sometimes many. */
  near(format, x) {
    const reach = this.pick([2, 2, 2 ** this.whole(1, format.precision - 2)]);
    return nudge(format, roundTo(format, x), this.whole(-reach, reach));
  }

  /** Of any length, and often at an end of the range. */
  integer(bits, signed) {
    const nearPower = (1n << BigInt(this.whole(0, bits))) + BigInt(this.whole(-2, 2));
    const size = this.pick([this.bits(bits), this.bits(this.whole(0, bits)), nearPower, 1n << BigInt(bits - 1)]);
    return (signed ? BigInt.asIntN : BigInt.asUintN)(bits, this.pick([size, ~size]));
  }
}

/** Where the special cases of most functions lie. */
export function specialValues({ least, greatest, maxExponent, precision }) {
  const sizes = [0, least, 2 ** (1 - maxExponent), 0.25, 0.5, 1, 1.5, 2, 3, 2 ** precision - 1, greatest, Infinity];
  return [Number.NaN, ...sizes, ...sizes.map((size) => -size)];
}

export function combinations(lists) {
  return lists.reduce((rows, list) => rows.flatMap((row) => list.map((value) => [...row, value])), [[]]);
}
