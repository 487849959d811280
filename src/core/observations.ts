/** What code that is built under `OFFLANE_CHECK` tells the host's monitor, through the IR's `observe`. */

/** `observe` takes these, each an i32. */
export type Observer = (
  site: number,
  /** The linear ids of the group, and of the work-item within it. */
  group: number,
  item: number,
  /** The index of the `ObservedObject` that the pointer comes from, or `UNKNOWN_OBJECT`, and the bytes from its start. */
  object: number,
  offsetLow: number,
  offsetHigh: number,
  space: number,
  addressLow: number,
  addressHigh: number,
  /** The bits that a store writes. */
  valueLow: number,
  valueHigh: number,
) => void;

export const OBSERVER_OPERANDS = 11;
export const UNKNOWN_OBJECT = -1;
export const ObservedSpace = { global: 0, local: 1, private: 2 } as const;

export const ACCESS_KINDS = ['read', 'write', 'atomicRead', 'atomicWrite'] as const;

export interface AccessSite {
  kind: (typeof ACCESS_KINDS)[number];
  bytes: number;
  line?: string;
  /** An atomic operation that orders the work-item's earlier accesses. */
  releases?: boolean;
}

export type ObservedSite =
  | AccessSite
  | { kind: 'fence' }
  | { kind: 'groupBarrier' | 'subgroupBarrier' /** It orders no global memory. */; isLocalOnly: boolean };

/** An argument, whose size the launch gives, or a variable. */
export type ObservedObject = { name: string; elementBytes?: number } & ({ parameter: number } | { bytes: number });

export interface Observations {
  sites: ObservedSite[];
  objects: ObservedObject[];
}
