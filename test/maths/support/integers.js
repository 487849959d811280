// An integer type is `{ bits, signed }`.

export function wrapInteger({ bits, signed }, value) {
  return signed ? BigInt.asIntN(bits, value) : BigInt.asUintN(bits, value);
}

export function clampInteger({ bits, signed }, value) {
  const least = signed ? -(1n << BigInt(bits - 1)) : 0n;
  const greatest = least + (1n << BigInt(bits)) - 1n;
  if (value < least) return least;
  return value > greatest ? greatest : value;
}

export const nameOf = ({ bits, signed }) => `${signed ? 'i' : 'u'}${bits}`;

export const INTEGER_TYPES = [8, 16, 32, 64].flatMap((bits) => [true, false].map((signed) => ({ bits, signed })));
