import { precise } from '../../../scripts/maths/precise.js';
import { APPROXIMATE, trueValue } from './approximate.js';
import { EXACT } from './exact.js';
import { roundTo, ulpsApart } from './formats.js';
import { applyToRows, pointer } from './instruction.js';
import { combinations, Random, specialValues } from './random.js';

const SPECIAL_INTEGERS = [0, 1, -1, 2, -2, 3, -3, 2 ** 24 + 1, 2 ** 31 - 1, -(2 ** 31)];

/**
 * Every combination of special values, then `count` rows drawn in turn from the whole range and from each of `inputs`.
 * An operand is `real` or `i32`.
 */
export function sampleRows({ operands, inputs = [] }, format, count, seed) {
  const random = new Random(seed);
  const anything = () =>
    operands.map((kind) => (kind === 'real' ? random.real(format) : Number(random.integer(32, true))));
  const makers = [anything, ...inputs];
  const special = combinations(operands.map((kind) => (kind === 'real' ? specialValues(format) : SPECIAL_INTEGERS)));
  const drawn = Array.from({ length: count }, (_, index) => [makers[index % makers.length](random, format)].flat());
  return [...special, ...drawn].map((row) => {
    return row.map((value, index) => (operands[index] === 'real' ? roundTo(format, value) : value | 0));
  });
}

export const typesOf = (operands, format) => operands.map((kind) => (kind === 'real' ? format.name : kind));

function errorOf(name, format, args, got) {
  const wanted = trueValue(name, args);
  if (typeof wanted === 'number' || !Number.isFinite(got) || !APPROXIMATE[name].isAbsolute?.(args[0], wanted)) {
    return ulpsApart(format, got, wanted);
  }
  return Math.abs(precise(got).sub(wanted).toNumber()) * 2 ** (format.precision - 1);
}

/** The greatest error among the results of the function `name`, and where it is. */
export function worstOf(name, format, rows, results) {
  const errors = rows.map((args, at) => ({ args, got: results[at], ulps: errorOf(name, format, args, results[at]) }));
  return errors.reduce((worst, error) => (error.ulps <= worst.ulps ? worst : error));
}

export async function worstError(device, name, format, rows, instruction = name) {
  const types = typesOf(APPROXIMATE[name].operands, format);
  return worstOf(
    name,
    format,
    rows,
    await applyToRows(device, { name: instruction, result: format.name }, types, rows),
  );
}

export function sweep(device, name, format, count, seed = 1) {
  return worstError(device, name, format, sampleRows(APPROXIMATE[name], format, count, `${name} ${seed}`));
}

/** The rows for which an exact function gives anything but its prescribed results. */
export async function mismatches(device, name, format, count, seed = 1) {
  const { operands, stored, anyZero, result = format.name } = EXACT[name];
  const rows = sampleRows(EXACT[name], format, count, `${name} ${seed}`);
  const pointers = stored ? [pointer(stored.result ?? format.name, Array(rows.length).fill(0))] : [];
  const returned = await applyToRows(device, { name, result }, typesOf(operands, format), rows, ...pointers);
  const columns = [returned, ...pointers.map(({ values }) => values)];
  return rows.flatMap((args, index) => {
    const got = columns.map((values) => Number(values[index]));
    const wanted = columns.map((_, at) => [EXACT[name], stored][at].value(format, ...args));
    const agree = got.every((value, at) => Object.is(value, wanted[at]) || (anyZero && value === wanted[at]));
    return agree ? [] : [{ args, got, wanted }];
  });
}
