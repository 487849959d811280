/** `k.local`. Its length is a constant, or something that a launch can work out before it starts. */
import { alignUp } from '../../core/numbers.js';
import type { LengthStep, ParameterRole } from '../../core/signature.js';
import { Builder } from '../../ir/builder.js';
import { evaluatorOf } from '../../ir/evaluate.js';
import { groupSize, linearLocalId } from '../../ir/ids.js';
import { Constant, Func, Global, Instruction, Parameter, type Value } from '../../ir/ir.js';
import type { Count } from '../arrays/counts.js';
import { countUp } from '../arrays/scratch.js';
import { entryOf } from '../assignments.js';
import type { Flow } from '../flow.js';
import { i64, toNumber, toReal } from '../numbers/convert.js';
import { refuse } from '../syntax/source.js';
import { integer, known, type Val } from '../values.js';
import { barrier } from './collectives.js';
import { constantArgument, typeArgument } from './statics.js';

/** Above any device's limit, which is checked at launch. */
const MAX_LOCAL_BYTES = 16 * 1024 * 1024;
const CLEARED_WORD = 4;
const MAX_STEPS = 1000;

const NOT_OF_THE_LAUNCH =
  'the length of a local array must follow by arithmetic from constants, arguments, lengths of arguments and sizes such as k.localSize.x. For a power of two, write 1 << n';

/** The steps by which a launch computes a value. The last one gives it. */
function stepsTo(flow: Flow, result: Value): LengthStep[] {
  const steps: LengthStep[] = [];
  const indices = new Map<Value, number>();
  let visited = 0;
  const stepOf = (value: Value): LengthStep => {
    if (++visited > MAX_STEPS) refuse(NOT_OF_THE_LAUNCH);
    const type = value.type as LengthStep['type'];
    if (value instanceof Constant) return { type, constant: Object.is(value.value, -0) ? '-0' : String(value.value) };
    if (value instanceof Parameter && value.block === flow.func.entry) {
      const parameter = flow.roles[flow.func.parameters.indexOf(value)];
      if (!['address', 'local', 'seed'].includes(parameter.role)) return { type, parameter };
    }
    if (!(value instanceof Instruction)) refuse(NOT_OF_THE_LAUNCH);
    const { op, operands, attributes } = value;
    const { name, axis = 0 } = attributes;
    if (op === 'builtin' && name === 'globalSize') return stepOf(flow.parameter({ role: 'extent', axis }, 'i64'));
    if (op === 'builtin' && (name === 'localSize' || name === 'groupCount')) return { type, size: name, axis };
    if (op === 'math' && name === 'fmod') {
      // Exact for whole numbers of any size that a length can have.
      const [aside, [a, b]] = [new Builder(new Func('remainder')), operands];
      return stepOf(aside.op('fsub', a, aside.op('fmul', aside.op('ftrunc', aside.op('fdiv', a, b)), b)));
    }
    if (operands.length === 0 || !evaluatorOf(op, type, operands[0].type)) refuse(NOT_OF_THE_LAUNCH);
    return { type, op, operands: operands.map(indexOf) };
  };
  const indexOf = (value: Value): number => entryOf(indices, value, () => steps.push(stepOf(value)) - 1);
  indexOf(result);
  return steps;
}

export function localArray(flow: Flow, type: Val, given: Val): Val {
  const element = typeArgument(type);
  const number = toNumber(flow, given);
  const most = Math.floor(MAX_LOCAL_BYTES / element.size);
  const id = flow.nextId();
  let pointer: Value;
  let length: Count;
  if (number.kind === 'known') {
    length = known(constantArgument(number, `the length of a local array of ${element.name}`, 1, most));
    const bytes = alignUp(length.value * element.size, CLEARED_WORD);
    pointer = new Global(`local${id}`, 'local*', bytes, Math.max(element.alignment, CLEARED_WORD));
    flow.locals.add(pointer);
  } else {
    const steps = stepsTo(flow, toReal(flow, number, 'f64'));
    pointer = flow.parameter({ role: 'local', id, elementBytes: element.size, length: steps }, 'local*');
    length = integer(
      Object.assign(flow.parameter({ role: 'localLength', id }, 'i64'), { range: [0n, BigInt(most)] as const }),
    );
  }
  const site = { array: 'local array', ...(length.kind === 'known' && { length: length.value }) };
  return { kind: 'array', ...flow.newIdentity(), element, access: 'inout', pointer, length, site, unnamed: true };
}

/** The parameters from which a launch computes the length of a local array. */
export function sourcesOfLength(role: ParameterRole): ParameterRole[] {
  return role.role === 'local' ? role.length.flatMap((step) => ('parameter' in step ? [step.parameter] : [])) : [];
}

/** Local arrays start as zeros. The work-items of a group share that work, and wait for each other. */
export function clearLocalArrays(flow: Flow, builder: Builder, used: ReadonlySet<Value>): void {
  const wordsOf = ({ id, elementBytes }: Extract<ParameterRole, { role: 'local' }>): Value => {
    const bytes = builder.op('mul', flow.parameter({ role: 'localLength', id }, 'i64'), elementBytes);
    return builder.op('udiv', builder.op('add', bytes, CLEARED_WORD - 1), CLEARED_WORD);
  };
  const arrays = [
    ...[...flow.locals].map((array) => [array, i64(array.size / CLEARED_WORD)]),
    ...flow.roles.flatMap((role, at) => (role.role === 'local' ? [[flow.func.parameters[at], wordsOf(role)]] : [])),
  ].filter(([array]) => used.has(array));
  if (arrays.length === 0) return;
  for (const [array, words] of arrays) {
    countUp(builder, linearLocalId(builder, 'i64'), words, groupSize(builder, 'i64'), (index) => {
      builder.store(builder.op('offset', array, builder.op('mul', index, CLEARED_WORD)), new Constant('i32', 0));
    });
  }
  barrier(builder);
}
