import { OffloadError } from '../../core/error.js';
import { withCallees } from '../../ir/calls.js';
import { cloneFunc, instructionsOf } from '../../ir/edit.js';
import type { Func, Instruction } from '../../ir/ir.js';
import { inlineCalls } from '../../ir/passes/inline.js';
import { inlineOrKeepCalls } from '../../ir/passes/keep-calls.js';
import { optimiseFunc } from '../../ir/passes/optimise.js';
import type { Features } from '../../maths/format.js';
import { libraryFunction } from '../../maths/library.js';
import type { Target } from '../lowered.js';

/** Each library function is optimised once in a thread. Its own `math` operations stay, as targets differ on them. */
const optimised = new Map<Func, Func>();

const SOFT_FEATURES: Features = { fuses: true, hasTables: false, hasEstimates: false, isSoft: true };
/** The `math` of doubles in software that is left for `softenDoubles`. */
const SOFT_MATH: ReadonlySet<string> = new Set(['fma', 'product_error', 'horner']);

function isSoft({ operands }: Instruction, target: Target): boolean {
  return target.softF64 === true && operands[0]?.type === 'f64';
}

function featuresOf(target: Target): Features {
  return {
    fuses: target.hasMath('fma', 'f32'),
    hasTables: target.hasMath('significand', 'f32'),
    hasEstimates: target.hasMath('exp2_estimate', 'f32'),
  };
}

function libraryBody(instruction: Instruction, target: Target): Func {
  const { type, operands, attributes } = instruction;
  const operandTypes = operands.map((operand) => operand.type);
  const features = isSoft(instruction, target) ? SOFT_FEATURES : featuresOf(target);
  const original = libraryFunction(attributes.name!, type, operandTypes, features);
  if (!original) {
    const signature = `${attributes.name}(${operandTypes.join(', ')}): ${type}`;
    throw new OffloadError('UNSUPPORTED', `Cannot build the kernel: the maths library has no ${signature}.`);
  }
  if (!optimised.has(original)) {
    const body = cloneFunc(original);
    inlineCalls(body);
    optimiseFunc(body);
    optimised.set(original, body);
  }
  return optimised.get(original)!;
}

/** Says whether it made the instruction a call. */
function link(instruction: Instruction, target: Target): boolean {
  const { name, precision } = instruction.attributes;
  const full = name!.replace(/^native_/, '');
  const names = precision === 'fast' || name !== full ? [`native_${full}`, full] : [full];
  const own = names.find((each) => {
    return isSoft(instruction, target) ? SOFT_MATH.has(each) : target.hasMath(each, instruction.type);
  });
  if (own) {
    instruction.attributes = { ...instruction.attributes, name: own };
    return false;
  }
  instruction.attributes = { callee: libraryBody(instruction, target) };
  instruction.op = 'call';
  return true;
}

/** Brings in the library's code for each `math` operation that the target lacks, and says whether there were any. */
export function linkMaths(kernel: Func, target: Target): boolean {
  for (let changed = false; ; changed = true) {
    const instructions = withCallees(kernel).flatMap(({ blocks }) => instructionsOf(blocks));
    const linked = instructions.filter((candidate) => candidate.op === 'math' && link(candidate, target));
    if (linked.length === 0) return changed;
    inlineOrKeepCalls(kernel, target);
  }
}
