export function bitLength(value: bigint): number {
  return value === 0n ? 0 : value.toString(2).length;
}

export function lesser(a: bigint, b: bigint): bigint {
  if (a < b) return a;
  return b;
}

export function greater(a: bigint, b: bigint): bigint {
  if (a > b) return a;
  return b;
}

/** The exponent, if the value is a positive power of two. */
export function exactLog2(value: bigint): number | undefined {
  return value > 0n && (value & (value - 1n)) === 0n ? bitLength(value) - 1 : undefined;
}
