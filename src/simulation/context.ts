/** The `k` of a simulated kernel. */
import { OffloadError } from '../core/error.js';
import { type ElementType, isElementType, SCALAR_TYPES, type ScalarType } from '../core/types.js';
import { mapEntries, type Original, originalOf } from '../language/original.js';
import { cast, elementsOf } from './arrays.js';
import { NUMERIC_BUILTINS } from './numbers.js';

export interface Vector {
  x: number;
  y: number;
  z: number;
}

/** Where the current work-item is. */
export type Position = Record<
  'globalId' | 'localId' | 'groupId' | 'globalSize' | 'localSize' | 'groupCount' | 'loop',
  Vector
>;

type Elements = Record<number, never>;

/** In `k`, a type is a cast too. */
function typeMember(type: ElementType): object {
  return Object.assign((value: unknown) => cast(type, value), { type });
}

/** A kernel may name a type itself, or find it in `k`. */
type GivenType<Type> = Type | { type: Type };

function typeIn<Type extends ElementType>(given: GivenType<Type>): Type {
  return 'type' in given ? given.type : given;
}

function makeArray(given: GivenType<ElementType>, length: number): ArrayLike<unknown> {
  const type = typeIn(given);
  return elementsOf(type, new type.arrayClass((length * type.size) / type.arrayClass.BYTES_PER_ELEMENT));
}

/** The operands are converted first, as a store would convert them. */
function atomic(change: (old: never, ...operands: never[]) => unknown) {
  return (array: Elements, index: number, ...operands: unknown[]): unknown => {
    const old = array[index];
    const converted = Reflect.construct(array.constructor, [operands]) as never[];
    array[index] = change(old, ...converted) as never;
    return old;
  };
}

function extreme(which: 'min' | 'max', a: number | bigint, b: number | bigint): number | bigint {
  if (typeof a === 'number') return Math[which](a, b as number);
  return a < b === (which === 'min') ? a : b;
}

const ATOMICS = {
  add: atomic((old: number, value: number) => old + value),
  sub: atomic((old: number, value: number) => old - value),
  min: atomic((old, value) => extreme('min', old, value)),
  max: atomic((old, value) => extreme('max', old, value)),
  and: atomic((old, value) => old & value),
  or: atomic((old, value) => old | value),
  xor: atomic((old, value) => old ^ value),
  exchange: atomic((_, value) => value),
  compareExchange: atomic((old, expected, value) => (Object.is(old, expected) ? value : old)),
  load: atomic((old) => old),
  store: (array: Elements, index: number, value: never) => {
    array[index] = value;
  },
};

export function cannotSimulate(name: string): OffloadError {
  const remedy = 'run it on the host with OFFLANE_CHECK=1 to look for races, or print from it';
  return new OffloadError(
    'UNSUPPORTED',
    `simulate of ${name}: its work-items would have to wait for each other; ${remedy}`,
  );
}

/** Serves one launch, one work-item after another. */
export class Simulator {
  position!: Position;
  /** The group's local arrays, by the calls that led to each. */
  readonly locals = new Map<string | undefined, ArrayLike<unknown>>();
  readonly #builtins: object;

  constructor() {
    const simulator = this;
    const lane = () => {
      const { localId, localSize } = this.position;
      return localId.x + localSize.x * (localId.y + localSize.y * localId.z);
    };
    const size = () => Object.values(this.position.localSize).reduce((a, b) => a * b);
    const getters = (members: Record<string, () => unknown>) =>
      Object.fromEntries(Object.entries(members).map(([name, get]) => [name, { get, enumerable: true }]));
    const geometry = ['globalId', 'localId', 'groupId', 'globalSize', 'localSize', 'groupCount', 'loop'] as const;
    this.#builtins = Object.defineProperties(
      {
        ...Object.fromEntries(Object.entries(SCALAR_TYPES).map(([name, type]) => [name, typeMember(type)])),
        ...NUMERIC_BUILTINS,
        bitcast: (type: GivenType<ScalarType>, value: unknown) => NUMERIC_BUILTINS.bitcast(typeIn(type), value),
        atomic: ATOMICS,
        array: makeArray,
        local(...args: Parameters<typeof makeArray>) {
          const { stack } = new Error();
          if (!simulator.locals.has(stack)) simulator.locals.set(stack, makeArray(...args));
          return simulator.locals.get(stack);
        },
        group: Object.defineProperties({}, getters({ lane, size })),
        // A subgroup is as large as its group.
        subgroup: Object.defineProperties({ id: 0, count: 1 }, getters({ lane, size })),
        print: (...values: unknown[]) => console.log(...values),
      },
      getters(Object.fromEntries(geometry.map((name) => [name, () => this.position[name]]))),
    );
  }

  /** Gives the function with its `k` filled in. */
  bind({ body, use }: Original): (...args: unknown[]) => unknown {
    const entries = mapEntries(use, (value) => this.#callable(value));
    const k: object = Object.create(this.#builtins, Object.getOwnPropertyDescriptors(entries));
    return (...args) => body(k, ...args);
  }

  /** A `func` and a type stand for something to call, wherever in `use` they lie. */
  #callable(value: unknown): unknown {
    const original = originalOf(value as object);
    if (original) return this.bind(original);
    return isElementType(value) ? typeMember(value) : value;
  }
}
