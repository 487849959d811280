import { type Axes, countOf } from '../core/axes.js';
import {
  type ArgumentType,
  bool,
  type ElementType,
  f32,
  f64,
  i64,
  input,
  isElementType,
  u8,
  u32,
  u64,
} from '../core/types.js';
import { func, type KernelFunction } from '../language/kernel.js';
import { DeviceArray } from '../runtime/api/array.js';
import { isArrowVector } from '../runtime/arrow.js';
import { show } from '../runtime/checks.js';
import { broadcastShape, broadcastStrides, type Grouping, indicesOf, type Term, termsOf } from './addressing.js';
import { type Callback, callbackOf, declaredType, givenTypeOf, isFunc, storedTypeOf } from './callbacks.js';
import type { Job } from './job.js';
import { memoise } from './memoise.js';
import { type AnyNumber, checkReal, ownSettings, type Settings, sizeTypeOf, userSettings } from './operands.js';

/** `read(outer, along, inner, ...args)` gives a source's element at the indices of a `Grouping`. */
export type Reader = KernelFunction<[typeof u32, typeof u32, typeof u32, ...AnyNumber[]], AnyNumber>;

interface Choices {
  /** Makes an element from one of each operand. Without it there must be one array, and nothing else. */
  transform?: unknown;
  /** The elements' type, if not the one that follows from the operands. */
  type?: unknown;
  /** What a typed array holds if it can, where there is no `transform` to say. */
  hint?: ElementType;
  /** A `func` must give this type. */
  returns?: ElementType;
  real?: Settings['real'];
}

/** The operands that an algorithm was given, which may be one array by itself. */
export function listOf(given: unknown): readonly unknown[] {
  return Array.isArray(given) ? given : [given];
}

/** The types of the arguments that a kernel takes for a reader, and passes on to it. */
export function argumentsFor(reader: Reader): AnyNumber[] {
  return reader.args.slice(3) as AnyNumber[];
}

/** How a kernel reaches an operand. A strided view is passed with its rank, so that faults follow only its own elements. */
interface Access {
  form: 'value' | 'flat' | 'view';
  terms: Term[];
}

const BY_VALUE: Access = { form: 'value', terms: [] };
const AT_PLACE: Access = { form: 'flat', terms: [{ group: 2, divisor: -1, modulus: -1, stride: -1 }] };

/** `plan` has each operand's `Access` as text, so that it can be a key. The numbers of the terms follow the operands. */
const readerOf = memoise(
  (transform: Callback | undefined, type: ElementType, casts: boolean, plan: string, ...types: ElementType[]) => {
    const operands: Access[] = JSON.parse(plan);
    const args = types.map((each, at): ArgumentType => {
      const { form, terms } = operands[at] ?? BY_VALUE;
      return form === 'value' ? each : form === 'flat' ? input(each) : input(each, terms.length as 1);
    });
    const use = { transform: transform ?? false, hasTransform: !!transform, type: type as AnyNumber, casts, operands };
    return func({ args: [u32, u32, u32, ...(args as AnyNumber[])], returns: type, use }, (k, ...given) => {
      const numberAt = (place: number) => Number(given[3 + k.operands.length + place]);
      const termValue = ({ group, divisor, modulus, stride }: Term) => {
        if (group < 0) return 0;
        const quotient = divisor < 0 ? given[group] : Math.floor(given[group] / numberAt(divisor));
        const index = modulus < 0 ? quotient : quotient % numberAt(modulus);
        return stride < 0 ? index : index * numberAt(stride);
      };
      const elementOf = (array: number, index: number) => (array as unknown as number[])[index];
      const items = k.operands.map(({ form, terms }, at) => {
        if (form === 'value') return given[3 + at];
        if (form === 'view') return terms.reduce((part, term) => elementOf(part, termValue(term)), given[3 + at]);
        const offset = terms.reduce((sum, term) => sum + termValue(term), 0);
        return elementOf(given[3 + at], offset);
      });
      const item = k.hasTransform ? (k.transform as (...items: number[]) => number)(...items) : items[0];
      return k.casts ? k.type(item) : item;
    }) as unknown as Reader;
  },
);

/** Undefined for an array, and for what is neither an array nor a plain value. */
function typeOfValue(value: unknown, declared: ElementType | undefined, real: Choices['real']) {
  if (typeof value === 'number') return declared ?? (real === f32 ? f32 : f64);
  if (typeof value === 'bigint') return declared ?? (value < 2n ** 63n ? i64 : u64);
  if (typeof value === 'boolean') return declared ?? bool;
  return declared?.kind === 'struct' && value?.constructor === Object && !isArrowVector(value) ? declared : undefined;
}

/**
 * Elements that a kernel computes as it reads them: a function of arrays that broadcast and of plain values, or just the
 * elements of one array. The arrays may be strided views.
 */
export class Source {
  readonly arrays: readonly DeviceArray[];
  readonly shape: readonly number[];
  readonly length: number;
  readonly type: ElementType;
  /** What a kernel that reads it needs. */
  readonly settings: Settings;
  /** Of each array, along `shape`. */
  readonly axes: readonly Axes[];
  readonly #operands: readonly unknown[];
  readonly #types: readonly ElementType[];
  readonly #transform: Callback | undefined;
  readonly #casts: boolean;

  constructor(job: Job, given: unknown, choices: Choices = {}) {
    const { operation } = job;
    const { transform, type, real } = choices;
    checkReal(operation, real);
    if (type !== undefined && !isElementType(type)) throw job.invalid(`type is ${show(type)}, not a type such as f32`);
    const arrays: DeviceArray[] = [];
    const types: ElementType[] = [];
    const isList = Array.isArray(given) && given.some((each) => typeof each === 'object');
    this.#operands = (isList ? given : [given]).map((operand, at) => {
      const declared = declaredType(transform, at) ?? choices.hint;
      const plain = isList ? typeOfValue(operand, declared, real) : undefined;
      if (!plain) arrays.push(job.take(isList ? `array ${at}` : 'the array', operand, declared));
      types.push(plain ?? arrays.at(-1)!.type);
      return plain ? operand : arrays.at(-1);
    });
    if (arrays.length === 0) throw job.invalid(`${show(given)} holds no array`);
    if (!('transform' in choices) && types.length > 1)
      throw job.invalid('several operands need a function, as { map }');
    this.arrays = arrays;
    this.shape = broadcastShape(operation, arrays);
    this.length = countOf(this.shape);
    this.axes = arrays.map((array) => ({ shape: this.shape, strides: broadcastStrides(array, this.shape) }));
    this.#types = types;
    this.#transform = 'transform' in choices ? callbackOf(operation, transform, types, choices.returns) : undefined;
    const made = this.#transform ? givenTypeOf(operation, this.#transform, types) : types[0];
    const isPlain = this.#transform && !isFunc(transform);
    const held = arrays.map((array) => array.type);
    this.type = type ?? (isPlain ? storedTypeOf(made, held) : made);
    if (this.type !== bool && this.type.kind !== made.kind) {
      throw job.invalid(`the elements are ${made.name}, which cannot be stored as ${this.type.name}`);
    }
    // The store into an array of bytes converts a number itself, as it may have to clamp.
    this.#casts = (!!this.#transform || this.type !== made) && (this.type !== u8 || made === i64 || made === u64);
    this.settings = this.#transform ? userSettings(real) : ownSettings(made);
  }

  /**
   * A reader, and its arguments for this launch. With `isPlaced`, the third index is the element's place in the whole
   * source, and an array that lies just so is read there. The runtime then sees that it may be written in place.
   */
  read(grouping: Grouping, isPlaced = false): { reader: Reader; args: unknown[] } {
    const numbers: number[] = [];
    let arrays = 0;
    const plan = this.#operands.map((each): Access => {
      if (!(each instanceof DeviceArray)) return BY_VALUE;
      const axes = this.axes[arrays++];
      if (isPlaced && each.contiguous && each.length === this.length) return AT_PLACE;
      if (each.contiguous) return { form: 'flat', terms: termsOf(axes, grouping, numbers) };
      return { form: 'view', terms: indicesOf(each, this.shape, grouping, numbers) };
    });
    const size = sizeTypeOf(Math.max(0, ...numbers));
    const types = [...this.#types, ...numbers.map(() => size)];
    return {
      reader: readerOf(this.#transform, this.type, this.#casts, JSON.stringify(plan), ...types),
      args: [...this.#operands, ...numbers],
    };
  }
}
