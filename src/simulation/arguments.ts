/** What `simulate` may be given, for tsc. */
import type { ArgumentType, ArrayType, ElementType, HostInputOf, ValueOf } from '../core/types.js';

type Simulated<T> =
  T extends ArrayType<infer Element extends ElementType>
    ? HostInputOf<Element> | { data: HostInputOf<Element>; shape: readonly number[] }
    : ValueOf<T> | (ValueOf<T> extends bigint ? number : never) | (T extends { kind: 'struct' } ? Uint8Array : never);

export type SimulatedArguments<Args extends readonly ArgumentType[]> = {
  readonly [Index in keyof Args]: Simulated<Args[Index]>;
};
