/** The two ways to carry out an `update`: as the store that it was, or atomically. */
import { type Combination, combinationOf } from './analysis/combinations.js';
import { changeAtomically } from './atomics.js';
import type { Builder } from './builder.js';
import { identityOf } from './evaluate.js';
import { Constant, type Func, type Instruction, integerOf, type Value } from './ir.js';
import { bitsOf, isFloat } from './types.js';

export interface Update {
  pointer: Value;
  /** What the work-item loaded from the element, and the new value that it computed from that. */
  seen: Value;
  value: Value;
  /**
   * True if `seen` is not this element as the work-item last left it, which takes two pointers that happen to be equal, or
   * happen not to be. The update is then a plain store of `value`.
   */
  isStale: Value;
  /** Computes the new value from any old one and the inputs. It has no effects. */
  change: Func;
  inputs: Value[];
}

export function partsOf({ operands: [pointer, seen, value, isStale, ...inputs], attributes }: Instruction): Update {
  return { pointer, seen, value, isStale, change: attributes.callee!, inputs };
}

/** The update takes over the line of the store that it replaces. */
export function emitUpdate(builder: Builder, update: Update, store?: Instruction): Value {
  const { pointer, seen, value, isStale, change, inputs } = update;
  const attributes = { callee: change, line: store?.attributes.line };
  return builder.emit('update', seen.type, [pointer, seen, value, isStale, ...inputs], attributes);
}

/** For an element that no other work-item updates. Like the other ways, it gives the old value. */
export function updatePlainly(builder: Builder, { pointer, seen, value }: Update): Value {
  builder.store(pointer, value);
  return seen;
}

/** What a device has beyond the atomic operations on integers. */
export interface AtomicFeatures {
  floatSums: boolean;
  backsOff?: boolean;
}

const scopeOf = ({ pointer }: Update) => (pointer.type === 'local*' ? 'group' : 'device');

/** Serves any update. It leaves a call to be inlined, as the functions below do. */
function exchange(builder: Builder, update: Update, { backsOff }: AtomicFeatures, guess?: Value): Value {
  const { pointer, seen, change, inputs } = update;
  const manner = { scope: scopeOf(update), backsOff, guess } as const;
  return changeAtomically(builder, pointer, seen.type, manner, (old) => builder.call(change, [old, ...inputs]));
}

/** For an update that is a `Combination`. It leaves the element to `combine`, for those inputs that allow it. */
export function combineOrExchange(
  builder: Builder,
  update: Update,
  features: AtomicFeatures,
  combine: (combination: Combination, operand: Value) => Value,
): Value {
  const { seen, change, inputs } = update;
  const combination = combinationOf(change)!;
  const { op, operand, condition } = combination;
  const args = [op === 'fadd' ? new Constant(seen.type, -0) : identityOf(op, seen.type), ...inputs];
  const combined = () => combine(combination, builder.call(operand, [...args]));
  if (!condition) return combined();
  return builder.choose(builder.call(condition, [...args]), combined, () => exchange(builder, update, features));
}

/** Uses one atomic instruction where there is one that does the same. */
export function updateAtomically(builder: Builder, update: Update, features: AtomicFeatures): Value {
  const { pointer, seen, isStale, change } = update;
  const hasInstructions = isFloat(seen.type) ? features.floatSums : bitsOf(seen.type) >= 32;
  const atomically = () => {
    if (!hasInstructions || combinationOf(change)?.operand.result !== seen.type)
      return exchange(builder, update, features, seen);
    return combineOrExchange(builder, update, features, ({ op }, operand) => {
      return builder.opWith('atomic', { atomic: op, scope: scopeOf(update) }, pointer, operand);
    });
  };
  return integerOf(isStale) === 0n
    ? atomically()
    : builder.choose(isStale, () => updatePlainly(builder, update), atomically);
}
