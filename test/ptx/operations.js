// A kernel for each pure operation of the IR at each of its types: `out[i] = op(a[i], b[i], c[i])`, in 8-byte cells.
import { PTX_TARGET } from '../../dist/codegen/ptx/generate.js';
import { lowerIr } from '../../dist/compiler/lower.js';
import { evaluatorOf } from '../../dist/ir/evaluate.js';
import { OPERATIONS } from '../../dist/ir/operations.js';
import { parseModule } from '../../dist/ir/text/parse.js';
import { bitsOf } from '../../dist/ir/types.js';

const INTEGERS = ['i8', 'i16', 'i32', 'i64'];
const FLOATS = ['f32', 'f64'];
const NUMBERS = [...INTEGERS, ...FLOATS];
const CLASSES = { I: INTEGERS, B: ['bool', ...INTEGERS], F: FLOATS, N: NUMBERS, T: ['bool', ...NUMBERS], P: [] };

const SIZES_FIT = {
  trunc: (to, from) => to < from,
  zext: (to, from) => to > from,
  sext: (to, from) => to > from,
  bitcast: (to, from) => to === from,
};

function* typings(letters, bound = {}) {
  const free = letters.find((letter) => letter.length === 1 && !bound[letter]);
  if (!free) yield letters.map((letter) => bound[letter] ?? letter);
  else for (const type of CLASSES[free.toUpperCase()]) yield* typings(letters, { ...bound, [free]: type });
}

/** Each has `op`, the types of its `operands` and `result`, and `evaluate`. */
export const CASES = Object.entries(OPERATIONS).flatMap(([op, rule]) => {
  if (rule.effect !== 'pure' || !rule.operands?.length || rule.result === 'P') return [];
  return [...typings([rule.result, ...rule.operands])].flatMap(([result, ...operands]) => {
    const evaluate = !operands[0].endsWith('*') && evaluatorOf(op, result, operands[0]);
    const fits = SIZES_FIT[op]?.(bitsOf(result), bitsOf(operands[0])) ?? true;
    return evaluate && fits ? [{ name: `${op}_${result}_${operands.at(-1)}`, op, result, operands, evaluate }] : [];
  });
});

function kernelText({ name, op, result, operands }) {
  const loads = operands.flatMap((type, index) => [
    `%from${index}: global* = offset %in${index}, %at`,
    ...(type === 'bool'
      ? [`%word${index}: i32 = load %from${index}`, `%x${index}: bool = ne %word${index}, 0`]
      : [`%x${index}: ${type} = load %from${index}`]),
  ]);
  const store = result === 'bool' ? '%word: i32 = select %y, 1, 0\nstore %to, %word' : 'store %to, %y';
  return `kernel @${name}(%out: global*, %in0: global*, %in1: global*, %in2: global*) {
    %i: i64 = builtin {name=globalId axis=0}
    %at: i64 = shl %i, 3
    ${loads.join('\n')}
    %y: ${result} = ${op} ${operands.map((_, index) => `%x${index}`).join(', ')}
    %to: global* = offset %out, %at
    ${store}
    return
  }`;
}

export function lowerText(text, small = true) {
  return lowerIr({ module: parseModule(text) }, PTX_TARGET, { small }).kernels;
}

export const lowerCases = () => lowerText(CASES.map(kernelText).join('\n'));

/** Lane `i` of each subgroup writes what lane `i + 1` holds, and then the subgroup's ballot of odd values. */
export function exchangeKernel(subgroupSize) {
  const module = parseModule(`kernel @exchange(%out: global*, %in: global*) {
    %i: i64 = builtin {name=globalId axis=0}
    %lane: i32 = builtin {name=subgroupLocalId}
    %at: i64 = shl %i, 3
    %from: global* = offset %in, %at
    %value: i64 = load %from
    %after: i32 = add %lane, 1
    %next: i32 = and %after, ${subgroupSize - 1}
    %theirs: i64 = shuffle %value, %next
    barrier {scope=subgroup}
    %bit: i64 = and %value, 1
    %odd: bool = ne %bit, 0
    %votes: i64 = ballot %odd
    %pair: i64 = shl %i, 4
    %first: global* = offset %out, %pair
    %second: global* = offset %first, 8
    store %first, %theirs
    store %second, %votes
    return
  }`);
  module.functions[0].entryPoint.requiredSubgroupSize = subgroupSize;
  return lowerIr({ module }, PTX_TARGET, { small: true }).kernels;
}
