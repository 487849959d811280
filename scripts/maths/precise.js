// Floating point with 192 bits and no limit on the exponent, on BigInt.

export const PRECISION = 192;

/** May be one too great. */
function roughBitLength(integer) {
  const size = Math.abs(Number(integer));
  return size < Infinity ? Math.floor(Math.log2(size)) + 1 : integer.toString(2).length;
}

/** Shifts left, or right with rounding to nearest. */
function shift(integer, places) {
  return places >= 0 ? integer << BigInt(places) : ((integer >> BigInt(-places - 1)) + 1n) >> 1n;
}

const bits = new DataView(new ArrayBuffer(8));

/** A finite number or a bigint, exactly. Every method takes those too. */
export function precise(value) {
  if (value instanceof Precise) return value;
  if (typeof value === 'bigint' || Number.isSafeInteger(value)) return new Precise(BigInt(value), 0);
  if (!Number.isFinite(value)) throw new RangeError(`${value} is not finite`);
  bits.setFloat64(0, Math.abs(value));
  const field = bits.getUint16(0) >> 4;
  const significand = BigInt.asUintN(52, bits.getBigUint64(0)) + (field > 0 ? 1n << 52n : 0n);
  return new Precise(value < 0 ? -significand : significand, Math.max(field, 1) - 1075);
}

/** `significand * 2 ** exponent`. */
export class Precise {
  constructor(significand, exponent) {
    const length = significand === 0n ? -Infinity : roughBitLength(significand);
    const excess = Math.max(length - PRECISION, 0);
    this.significand = excess > 0 ? shift(significand, -excess) : significand;
    this.exponent = exponent + excess;
    /** About the binary logarithm of the magnitude. */
    this.order = exponent + length;
  }

  get sign() {
    return Math.sign(Number(this.significand));
  }

  neg() {
    return new Precise(-this.significand, this.exponent);
  }

  abs() {
    return this.sign < 0 ? this.neg() : this;
  }

  /** Times a power of two. */
  scale(places) {
    return new Precise(this.significand, this.exponent + places);
  }

  add(value) {
    const other = precise(value);
    if (other.sign === 0 || this.order - other.order > 2 * PRECISION) return this;
    if (other.order - this.order > 2 * PRECISION) return other;
    const exponent = Math.min(this.exponent, other.exponent);
    return new Precise(this.scaledInteger(-exponent) + other.scaledInteger(-exponent), exponent);
  }

  sub(value) {
    return this.add(precise(value).neg());
  }

  mul(value) {
    const other = precise(value);
    return new Precise(this.significand * other.significand, this.exponent + other.exponent);
  }

  square() {
    return this.mul(this);
  }

  div(value) {
    const other = precise(value);
    if (this.sign === 0) return this;
    const places = PRECISION + 2 - this.order + other.order - other.exponent;
    return new Precise(this.scaledInteger(places) / other.significand, -places - other.exponent);
  }

  sqrt() {
    if (this.sign === 0) return this;
    const half = this.order >> 1;
    let root = precise(Math.sqrt(this.scale(-2 * half).toNumber())).scale(half);
    for (let good = 50; good < PRECISION; good *= 2) root = root.add(this.div(root)).scale(-1);
    return root;
  }

  /** The bigint nearest to `this * 2 ** places`. */
  scaledInteger(places) {
    return shift(this.significand, this.exponent + places);
  }

  /** The nearest multiple of `2 ** -places`. */
  roundToPlaces(places) {
    return new Precise(this.scaledInteger(places), -places);
  }

  /** The greatest n for which `2 ** n` is no more than the magnitude. */
  get binade() {
    return this.exponent + this.abs().significand.toString(2).length - 1;
  }

  roundToBits(count) {
    return this.roundToPlaces(count - 1 - this.binade);
  }

  /** Correctly rounded, unless the result is subnormal. */
  toNumber() {
    if (this.sign === 0) return 0;
    const half = this.exponent >> 1;
    return Number(this.significand) * 2 ** half * 2 ** (this.exponent - half);
  }
}
