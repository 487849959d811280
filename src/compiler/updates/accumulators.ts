/** Finds the arrays that a kernel only accumulates into. Partial results can be kept elsewhere, and combined in any order. */
import type { Signature } from '../../core/signature.js';
import { typeFromDescription } from '../../core/structs.js';
import { isAccess, rootOf } from '../../ir/analysis/accesses.js';
import { combinationOf } from '../../ir/analysis/combinations.js';
import { countUses } from '../../ir/analysis/liveness.js';
import { cloneFunc, instructionsOf } from '../../ir/edit.js';
import { FlowGraph } from '../../ir/flow-graph.js';
import { Constant, type Func, type Instruction, integerOf, isResultOf, sourceOf, type Value } from '../../ir/ir.js';
import { removeDeadCode } from '../../ir/passes/dead-code.js';
import { multiplierOf, operandOf, withConstant } from '../../ir/rules/rule.js';
import { bytesOf } from '../../ir/types.js';
import { partsOf } from '../../ir/updates.js';
import type { AccumulatedField, Accumulator } from '../lowered.js';
import { arraysOf } from './arrays.js';

/** A variant is chosen by which of them have copies, so there must be few. */
const MOST_ACCUMULATORS = 8;

/** The low part of a number of bytes, below a whole number of elements. */
function residueOf(bytes: Value, size: bigint): bigint | undefined {
  if (bytes instanceof Constant) return integerOf(bytes);
  const sum = withConstant(bytes, 'add');
  const rest = sum && residueOf(sum.variable, size);
  if (sum) return rest === undefined ? undefined : rest + sum.constant;
  const narrow = operandOf(bytes, 'sext') ?? operandOf(bytes, 'zext');
  if (narrow) return residueOf(narrow, size);
  const isScaled = isResultOf(bytes, 'mul') || isResultOf(bytes, 'shl');
  return isScaled && (multiplierOf(bytes) ?? 1n) % size === 0n ? 0n : undefined;
}

/** Where a pointer lies within its element. */
function fieldOffsetOf(pointer: Value, size: number): number | undefined {
  let total = 0n;
  for (let rest = pointer; isResultOf(rest, 'offset'); [rest] = rest.operands) {
    const residue = residueOf(rest.operands[1], BigInt(size));
    if (residue === undefined) return undefined;
    total += residue;
  }
  return (Number(total % BigInt(size)) + size) % size;
}

function fieldOf(site: Instruction, elementBytes: number): AccumulatedField | undefined {
  const { pointer, isStale, change } = partsOf(site);
  const combination = integerOf(isStale) === 0n ? combinationOf(change) : undefined;
  const offset = bytesOf(site.type) === elementBytes ? 0 : fieldOffsetOf(pointer, elementBytes);
  if (!combination || offset === undefined) return undefined;
  const { op, operand } = combination;
  return { offset, op, type: site.type, partial: bytesOf(site.type) < 4 ? 'i32' : operand.result } as AccumulatedField;
}

/** Undefined if a field is combined in two ways. If any f32 is summed in doubles, all are. */
function mergeFields(all: readonly (AccumulatedField | undefined)[]): AccumulatedField[] | undefined {
  const fields = new Map<number, AccumulatedField>();
  for (const field of all) {
    const other = field && fields.get(field.offset);
    if (!field || (other && other.op !== field.op)) return undefined;
    fields.set(field.offset, field);
  }
  const isWide = all.some((field) => field!.type === 'f32' && field!.partial === 'f64');
  return [...fields.values()].map((field) => (isWide && field.type === 'f32' ? { ...field, partial: 'f64' } : field));
}

/** Each comes with the functions of its updates, which tell those apart in any copy of the kernel. */
export function findAccumulators(kernel: Func, signature: Signature): Map<Accumulator, Func[]> {
  // What only a plain store would need does not count as a read.
  const func = cloneFunc(kernel);
  for (const instruction of instructionsOf(func.blocks)) {
    if (instruction.op !== 'update' || integerOf(partsOf(instruction).isStale) !== 0n) continue;
    instruction.operands.fill(new Constant(instruction.type, 0), 1, 3);
  }
  removeDeadCode(func);
  const [graph, uses] = [new FlowGraph(func), countUses(func)];
  const accesses = new Map<Value, Instruction[]>(func.parameters.map((parameter) => [parameter, []]));
  for (const access of instructionsOf(graph.order).filter(isAccess)) {
    for (const array of arraysOf(access.operands[0], graph)) accesses.get(array)?.push(access);
  }

  const found = new Map<Accumulator, Func[]>();
  for (const array of func.parameters) {
    const sites = accesses.get(array)!;
    const parameter = sourceOf(func, array).index;
    const role = signature.parameters[parameter];
    const accumulates = (site: Instruction) =>
      site.op === 'update' && !uses.get(site) && rootOf(site.operands[0]) === array;
    if (role.role !== 'address' || sites.length === 0 || !sites.every(accumulates)) continue;
    const { size } = typeFromDescription(signature.args[role.argument].type);
    const fields = mergeFields(sites.map((site) => fieldOf(site, size)));
    if (!fields || found.size === MOST_ACCUMULATORS) continue;
    const scale = Math.max(...fields.map(({ type, partial }) => bytesOf(partial) / bytesOf(type)));
    const changes = sites.map((site) => partsOf(site).change);
    found.set({ parameter, elementBytes: size, fields, scale, isExclusive: false }, changes);
  }
  return found;
}
