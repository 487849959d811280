import { FORMATS } from './formats.js';
import { Random } from './random.js';

const { f32, f64 } = FORMATS;

export const range = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);

/** Rows of operands, each ending with a result that the format holds exactly. */
export function exactCases({ precision, leastExponent, maxExponent }) {
  const fits = (integer) => integer < 2n ** BigInt(precision);
  const powers = [...range(2, 40), 255, 1001, 4095].flatMap((base) => {
    const rows = range(1, precision).map((n) => [base, n, BigInt(base) ** BigInt(n)]);
    return rows.filter(([, , power]) => fits(power)).map((row) => row.map(Number));
  });
  const twos = range(leastExponent, maxExponent).map((n) => [n, 2 ** n]);
  const tens = range(0, 30)
    .filter((n) => fits(5n ** BigInt(n)))
    .map((n) => [n, Number(`1e${n}`)]);
  const scaledPowers = powers.map(([base, n, power]) => [-base / 8, n, (n % 2 ? -power : power) / 8 ** n]);
  const random = new Random('first powers');
  const firstPowers = range(1, 200)
    .map(() => random.real(precision === 24 ? f32 : f64))
    .map((x) => [x, 1, x]);
  const wholePowers = [
    ...powers,
    ...scaledPowers,
    ...firstPowers,
    ...[...twos].map((row) => [2, ...row]),
    ...tens.map((row) => [10, ...row]),
  ];
  return {
    pow: wholePowers,
    pown: wholePowers,
    exp2: twos,
    log2: twos.map((row) => row.toReversed()),
    log10: tens.map((row) => row.toReversed()),
    cbrt: range(-255, 255).map((n) => [n ** 3, n]),
    tgamma: range(1, 11).map((n) => [n, range(1, n - 1).reduce((product, factor) => product * factor, 1)]),
  };
}
