/** The values of constants, and the operations of `OpSpecConstantOp` on them. */
import { fromF16Bits, toF16Bits } from '../core/half.js';
import { Op } from './generated/enums.js';
import { type CompositeType, lanesOf, memberCount, memberOf, type SpirvType, widthOf } from './types.js';

/** A place in a variable of the module. */
export interface Address {
  variable: number;
  offset: bigint;
}

/** The bits of a scalar, an address, or the members of a composite. A composite of zeros is plain `0n`. */
export type Datum = bigint | Address | Datum[];

export interface TypedDatum {
  type: SpirvType;
  datum: Datum;
}

export function isAddress(datum: Datum): datum is Address {
  return typeof datum === 'object' && !Array.isArray(datum);
}

export function memberDatum(datum: Datum, index: number): Datum {
  return Array.isArray(datum) ? datum[index] : datum;
}

const scratch = new DataView(new ArrayBuffer(8));

export function floatFromBits(bits: bigint, width: number): number {
  if (width === 16) return fromF16Bits(Number(bits));
  scratch.setBigUint64(0, bits, true);
  return width === 32 ? scratch.getFloat32(0, true) : scratch.getFloat64(0, true);
}

function floatToBits(value: number, width: number): bigint {
  if (width === 16) return BigInt(toF16Bits(value));
  if (width === 32) scratch.setFloat32(0, value, true);
  else scratch.setFloat64(0, value, true);
  return BigInt.asUintN(width, scratch.getBigUint64(0, true));
}

/** One scalar, read in each of the ways that an operation may want. */
interface Scalar {
  unsigned: bigint;
  signed: bigint;
  real: number;
}

/** A number is a float's value. */
type ScalarOperation = (a: Scalar, b: Scalar, c: Scalar) => bigint | number | boolean;

const truncate = ({ real }: Scalar): bigint => (Number.isFinite(real) ? BigInt(Math.trunc(real)) : 0n);

const SCALAR_OPERATIONS: Readonly<Record<number, ScalarOperation | undefined>> = {
  [Op.UConvert]: (a) => a.unsigned,
  [Op.SConvert]: (a) => a.signed,
  [Op.FConvert]: (a) => a.real,
  [Op.ConvertFToS]: truncate,
  [Op.ConvertFToU]: truncate,
  [Op.ConvertSToF]: (a) => Number(a.signed),
  [Op.ConvertUToF]: (a) => Number(a.unsigned),
  [Op.SNegate]: (a) => -a.signed,
  [Op.Not]: (a) => ~a.unsigned,
  [Op.IAdd]: (a, b) => a.signed + b.signed,
  [Op.ISub]: (a, b) => a.signed - b.signed,
  [Op.IMul]: (a, b) => a.signed * b.signed,
  [Op.UDiv]: (a, b) => b.unsigned && a.unsigned / b.unsigned,
  [Op.SDiv]: (a, b) => b.signed && a.signed / b.signed,
  [Op.UMod]: (a, b) => b.unsigned && a.unsigned % b.unsigned,
  [Op.SRem]: (a, b) => b.signed && a.signed % b.signed,
  [Op.SMod]: (a, b) => b.signed && ((a.signed % b.signed) + b.signed) % b.signed,
  [Op.ShiftLeftLogical]: (a, b) => a.unsigned << (b.unsigned & 63n),
  [Op.ShiftRightLogical]: (a, b) => a.unsigned >> (b.unsigned & 63n),
  [Op.ShiftRightArithmetic]: (a, b) => a.signed >> (b.unsigned & 63n),
  [Op.BitwiseOr]: (a, b) => a.unsigned | b.unsigned,
  [Op.BitwiseXor]: (a, b) => a.unsigned ^ b.unsigned,
  [Op.BitwiseAnd]: (a, b) => a.unsigned & b.unsigned,
  [Op.LogicalOr]: (a, b) => a.unsigned | b.unsigned,
  [Op.LogicalAnd]: (a, b) => a.unsigned & b.unsigned,
  [Op.LogicalNot]: (a) => a.unsigned === 0n,
  [Op.LogicalEqual]: (a, b) => a.unsigned === b.unsigned,
  [Op.LogicalNotEqual]: (a, b) => a.unsigned !== b.unsigned,
  [Op.Select]: (condition, a, b) => (condition.unsigned ? a : b).unsigned,
  [Op.IEqual]: (a, b) => a.unsigned === b.unsigned,
  [Op.INotEqual]: (a, b) => a.unsigned !== b.unsigned,
  [Op.ULessThan]: (a, b) => a.unsigned < b.unsigned,
  [Op.SLessThan]: (a, b) => a.signed < b.signed,
  [Op.UGreaterThan]: (a, b) => a.unsigned > b.unsigned,
  [Op.SGreaterThan]: (a, b) => a.signed > b.signed,
  [Op.ULessThanEqual]: (a, b) => a.unsigned <= b.unsigned,
  [Op.SLessThanEqual]: (a, b) => a.signed <= b.signed,
  [Op.UGreaterThanEqual]: (a, b) => a.unsigned >= b.unsigned,
  [Op.SGreaterThanEqual]: (a, b) => a.signed >= b.signed,
  [Op.FNegate]: (a) => -a.real,
  [Op.FAdd]: (a, b) => a.real + b.real,
  [Op.FSub]: (a, b) => a.real - b.real,
  [Op.FMul]: (a, b) => a.real * b.real,
  [Op.FDiv]: (a, b) => a.real / b.real,
  [Op.FRem]: (a, b) => a.real % b.real,
  [Op.FMod]: (a, b) => {
    const remainder = a.real % b.real;
    return remainder * b.real < 0 ? remainder + b.real : remainder;
  },
};

function laneByLane(operation: ScalarOperation, result: SpirvType, operands: TypedDatum[]): Datum | undefined {
  const width = widthOf(result);
  const lanes: bigint[] = [];
  for (let lane = 0; lane < lanesOf(result); lane++) {
    const scalars: Scalar[] = [];
    for (const { type, datum } of operands) {
      const unsigned = memberDatum(datum, lane);
      if (typeof unsigned !== 'bigint') return undefined;
      const bits = widthOf(type);
      scalars.push({ unsigned, signed: BigInt.asIntN(bits, unsigned), real: floatFromBits(unsigned, bits) });
    }
    const value = operation(scalars[0], scalars[1], scalars[2]);
    lanes.push(typeof value === 'number' ? floatToBits(value, width) : BigInt.asUintN(width, BigInt(value)));
  }
  return result.kind === 'vector' ? lanes : lanes[0];
}

function move(pointer: Datum, bytes: bigint): Datum | undefined {
  if (isAddress(pointer)) return { variable: pointer.variable, offset: BigInt.asIntN(64, pointer.offset + bytes) };
  return typeof pointer === 'bigint' ? BigInt.asUintN(64, pointer + bytes) : undefined;
}

function accessChain([base, ...indexes]: TypedDatum[], startsWithElement: boolean): Datum | undefined {
  if (base.type.kind !== 'pointer') return undefined;
  let type = base.type.pointee;
  let offset = 0n;
  for (const [position, { type: indexType, datum }] of indexes.entries()) {
    if (typeof datum !== 'bigint') return undefined;
    const index = BigInt.asIntN(widthOf(indexType), datum);
    const isElement = startsWithElement && position === 0;
    const member = isElement ? { type, offset: 0 } : memberOf(type as CompositeType, Number(index));
    offset += type.kind === 'struct' && !isElement ? BigInt(member.offset) : index * BigInt(member.type.size);
    type = member.type;
  }
  return move(base.datum, offset);
}

function bitcast(result: SpirvType, { type, datum }: TypedDatum): Datum | undefined {
  if (isAddress(datum)) return result.size === 8 && result.scalars === 1 ? datum : undefined;
  let bits = 0n;
  for (let lane = lanesOf(type) - 1; lane >= 0; lane--) {
    const scalar = memberDatum(datum, lane);
    if (typeof scalar !== 'bigint') return undefined;
    bits = (bits << BigInt(widthOf(type))) | scalar;
  }
  const width = widthOf(result);
  const laneAt = (lane: number) => BigInt.asUintN(width, bits >> BigInt(lane * width));
  return result.kind === 'vector' ? Array.from({ length: result.count }, (_, lane) => laneAt(lane)) : laneAt(0);
}

/** Inserting copies a composite, so longer ones are left to run time. */
const MOST_MEMBERS_TO_COPY = 256;

function insert(part: Datum, { type, datum }: TypedDatum, path: readonly number[]): Datum | undefined {
  if (path.length === 0) return part;
  const composite = type as CompositeType;
  if (memberCount(composite) > MOST_MEMBERS_TO_COPY) return undefined;
  const [index, ...rest] = path;
  const changed = insert(part, { type: memberOf(composite, index).type, datum: memberDatum(datum, index) }, rest);
  if (changed === undefined) return undefined;
  return Array.from({ length: memberCount(composite) }, (_, each) =>
    each === index ? changed : memberDatum(datum, each),
  );
}

function shuffle([first, second]: TypedDatum[], picks: readonly number[]): Datum {
  const count = lanesOf(first.type);
  return picks.map((pick) => {
    return (pick < count ? memberDatum(first.datum, pick) : memberDatum(second.datum, pick - count)) ?? 0n;
  });
}

const CASTS: readonly number[] = [
  Op.Bitcast,
  Op.ConvertPtrToU,
  Op.ConvertUToPtr,
  Op.PtrCastToGeneric,
  Op.GenericCastToPtr,
];
export const ACCESS_CHAINS: readonly number[] = [Op.AccessChain, Op.InBoundsAccessChain];
/** Their first index steps over whole pointees. */
export const POINTER_ACCESS_CHAINS: readonly number[] = [Op.PtrAccessChain, Op.InBoundsPtrAccessChain];
/** The instructions whose result holds the same address as their operand. */
export const SAME_ADDRESS: readonly number[] = [Op.Bitcast, Op.CopyObject, Op.PtrCastToGeneric, Op.GenericCastToPtr];
const COMPOSITE_OPERATIONS: readonly number[] = [Op.CompositeExtract, Op.CompositeInsert, Op.VectorShuffle];

export function isConstantOperation(opcode: number): boolean {
  const lists = [CASTS, ACCESS_CHAINS, POINTER_ACCESS_CHAINS, COMPOSITE_OPERATIONS];
  return opcode in SCALAR_OPERATIONS || lists.some((list) => list.includes(opcode));
}

/** The operands must fit the operation. The result is undefined where it depends on where variables are placed. */
export function evaluate(opcode: number, type: SpirvType, values: TypedDatum[], literals: number[]): Datum | undefined {
  const [first, second, third] = values;
  if (CASTS.includes(opcode)) return bitcast(type, first);
  if (ACCESS_CHAINS.includes(opcode)) return accessChain(values, false);
  if (POINTER_ACCESS_CHAINS.includes(opcode)) return accessChain(values, true);
  if (opcode === Op.CompositeExtract) return literals.reduce(memberDatum, first.datum);
  if (opcode === Op.CompositeInsert) return insert(first.datum, second, literals);
  if (opcode === Op.VectorShuffle) return shuffle(values, literals);
  if (opcode === Op.Select && typeof first.datum === 'bigint') return (first.datum ? second : third).datum;
  if (isAddress(first.datum) && typeof second?.datum === 'bigint') {
    if (opcode === Op.IAdd) return move(first.datum, second.datum);
    if (opcode === Op.ISub) return move(first.datum, -second.datum);
  }
  return laneByLane(SCALAR_OPERATIONS[opcode]!, type, values);
}
