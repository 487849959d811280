/** Addresses. Casts to the generic space move outward, until they meet an access that can do without them. */
import { readScalar } from '../evaluate.js';
import { Constant, Global, integerOf } from '../ir.js';
import { bytesOf, type PointerType, spaceOf } from '../types.js';
import { undoing } from './conversions.js';
import { operandOf, type Rule, type RuleTable, withConstant } from './rule.js';

const constantOffsets: Rule = ({ operands: [pointer, distance] }, builder) => {
  const constant = integerOf(distance);
  if (constant === 0n) return pointer;
  const inner = withConstant(pointer, 'offset');
  if (!inner) return undefined;
  if (constant !== undefined) return builder.op('offset', inner.variable, inner.constant + constant);
  return builder.op('offset', builder.op('offset', inner.variable, distance), inner.constant);
};

const offsetOfCast: Rule = ({ type, operands: [pointer, distance] }, builder) => {
  const specific = type === 'generic*' ? operandOf(pointer, 'spaceCast') : undefined;
  return specific && builder.convert('spaceCast', builder.op('offset', specific, distance), type);
};

const accessThroughCast: Rule = ({ op, type, operands, attributes }, builder) => {
  const specific = operands[0].type === 'generic*' ? operandOf(operands[0], 'spaceCast') : undefined;
  return specific && builder.emit(op, type, operands.with(0, specific), attributes);
};

const castOfNull: Rule = ({ type, operands: [a] }) => (integerOf(a) === 0n ? new Constant(type, 0) : undefined);

const knownSpace: Rule = ({ operands: [pointer], attributes }) => {
  const specific = operandOf(pointer, 'spaceCast');
  if (!specific) return undefined;
  const space = spaceOf(specific.type as PointerType);
  return new Constant('bool', attributes.space === (space === 'constant' ? 'global' : space));
};

const loadOfConstant: Rule = ({ type, operands: [pointer], attributes }, builder) => {
  const { variable: global, constant } = withConstant(pointer, 'offset') ?? { variable: pointer, constant: 0n };
  if (!(global instanceof Global) || global.type !== 'constant*' || global.exported || attributes.volatile)
    return undefined;
  const [start, end] = [Number(constant), Number(constant) + bytesOf(type)];
  if (start < 0 || end > global.size) return undefined;
  const relocation = global.relocations.find(({ offset }) => offset < end && offset + 8 > start);
  if (relocation) {
    const isWhole = relocation.offset === start && relocation.target.type === type;
    return isWhole ? builder.op('offset', relocation.target, relocation.addend) : undefined;
  }
  const bytes = new Uint8Array(8);
  bytes.set(global.initialiser?.subarray(start, end) ?? []);
  const value = readScalar(new DataView(bytes.buffer), 0, type);
  return Number.isNaN(value) ? undefined : new Constant(type, value);
};

const pointerOfSum: Rule = ({ type, operands: [a] }, builder) => {
  const sum = withConstant(a, 'add');
  const pointer = sum && operandOf(sum.variable, 'pointerToInt');
  return pointer?.type === type ? builder.op('offset', pointer, sum!.constant) : undefined;
};

export const POINTER_RULES: RuleTable = {
  offset: [constantOffsets, offsetOfCast],
  spaceCast: [undoing('spaceCast'), castOfNull],
  inSpace: [knownSpace],
  pointerToInt: [undoing('intToPointer')],
  intToPointer: [undoing('pointerToInt'), pointerOfSum],
  load: [accessThroughCast, loadOfConstant],
  store: [accessThroughCast],
  atomic: [accessThroughCast],
  compareExchange: [accessThroughCast],
};
