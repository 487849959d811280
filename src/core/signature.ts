/**
 * What a TypeScript kernel's SPIR-V says about itself, beyond what SPIR-V can express. The language writes it into the
 * module as JSON, so a saved kernel keeps it, and the runtime reads it to check and pack arguments. It is a stored
 * format: a change needs a new `SIGNATURE_VERSION` and a migration.
 */

export const SIGNATURE_VERSION = 3;
/** Each version only adds to the one before, so all are read alike. */
export const OLDEST_SIGNATURE_VERSION = 1;

/** The signature is the text of an `OpString` that starts with this. */
export const SIGNATURE_PREFIX = 'offlane.signature:';
/** One that is too long for an instruction goes on in the strings after it, which start with this. */
export const CONTINUATION_PREFIX = 'offlane.more:';

/** Where an `OpLine` names a file that starts with this, the rest is the whole description of the line. */
export const SOURCE_LINE_PREFIX = 'offlane.line:';

/**
 * The exported function that records a failed check: `(record: global uchar*, site: uint, detail: ulong)`. The code
 * after a call to it stores nothing, so a compiler that knows the name may end the work-item there. The kernel's name follows
 * this prefix, so that saved kernels can be linked with one another.
 */
export const FAULT_FUNCTION = '__offlane_fault_';

/**
 * The same for an empty function that is called where a work-item has returned, and goes on only to meet the barriers
 * ahead of it. A compiler whose barriers do not wait for those who have ended may end it there.
 */
export const LEAVE_FUNCTION = '__offlane_leave_';

/**
 * The same for the functions that update an element atomically, with a number before the kernel's name. Each takes the
 * operands of the IR's `update`, and gives the old value. `CHANGE_FUNCTION`, with the same ending, is the function from the
 * old value to the new one. With that, a compiler that knows the names can choose another way to make the update.
 */
export const UPDATE_FUNCTION = '__offlane_update_';
export const CHANGE_FUNCTION = '__offlane_change_';

export type ScalarName = 'bool' | 'i8' | 'u8' | 'i16' | 'u16' | 'i32' | 'u32' | 'i64' | 'u64' | 'f16' | 'f32' | 'f64';

/** A struct is laid out as in C, with its fields in this order. From version 3, a field may be an array. */
export type TypeDescription =
  ScalarName | { fields: [name: string, type: TypeDescription][] } | { element: TypeDescription; length: number };

export type Access = 'input' | 'output' | 'inout';

export type ArgumentDescription =
  | { kind: 'array'; type: TypeDescription; access: Access; rank?: number; inPlace?: InPlace }
  | { kind: 'value'; type: TypeDescription }
  /** These two are from version 3. A picture's `type` is that of its components in the kernel. */
  | { kind: 'picture'; type: 'f32' | 'i32' | 'u32'; access: 'input' | 'output'; dimensions: number }
  | { kind: 'sampler'; type: 'u64' };

/**
 * From version 2, an input that overlaps a written array is copied before the launch. This says when it need not be: if
 * both start at one address, and the launch gives each work-item a `place` of its own. An input that is never read has
 * no `bytes`, and may overlap anything. Arrays that have a rank must also have the same strides.
 */
export interface InPlace {
  /** The arguments that a work-item writes only at its place, and only once it has read those bytes of the input. */
  with: number[];
  /** A sum of bytes, leaving out a constant. */
  place: PlaceTerm[];
  /** All of a work-item's accesses lie within so many bytes from its place. */
  bytes: number;
}

/** A product, which may include the global id along an axis, or the iteration of a loop. */
export interface PlaceTerm {
  times: number;
  factors: ParameterRole[];
  by?: number | 'iteration';
}

/** What the runtime passes for one parameter of the entry point. `argument` indexes `Signature.args`. */
export type ParameterRole =
  | { role: 'address'; argument: number }
  /** The array's length in elements, as a u64. */
  | { role: 'length'; argument: number }
  /** From version 3, as a u64: the size or stride, in elements, of an axis of an array that has a `rank`. */
  | { role: 'size' | 'stride'; argument: number; axis: number }
  /** As a u64: 1 if an array of u8 clamps what is stored in it, as a `Uint8ClampedArray` does, and otherwise 0. */
  | { role: 'clamps'; argument: number }
  /** The scalar at byte `offset` of a value. A struct takes one parameter for each; a bool is one byte. */
  | { role: 'value'; argument: number; offset: number }
  /** As an i64: the global size that was asked for, before padding; or the start or step of a loop range. */
  | { role: 'extent' | 'loopFrom' | 'loopStep'; axis: number }
  /** The address of a zeroed `FaultRecord`, or of a `PrintBuffer`. */
  | { role: 'fault' | 'print' }
  // The rest are from version 3.
  /** A picture or a sampler. */
  | { role: 'handle'; argument: number }
  /** As a u64: the key of `Math.random`. */
  | { role: 'seed' }
  /** A local array, whose length the last of the steps gives. */
  | { role: 'local'; id: number; elementBytes: number; length: LengthStep[] }
  /** As a u64: the length of the local array that has this id. */
  | { role: 'localLength'; id: number };

/** One value on the way to a length. Its `type` and `op` are the IR's, and its `operands` index the steps before it. */
export type LengthStep = { type: 'bool' | 'i8' | 'i16' | 'i32' | 'i64' | 'f32' | 'f64' } & (
  | { constant: string }
  | { parameter: ParameterRole }
  | { size: 'localSize' | 'groupCount'; axis: number }
  | { op: string; operands: number[] }
);

export const CONSOLE_METHODS = ['log', 'info', 'debug', 'warn', 'error', 'assert'] as const;

export const NUMBER_FORMATS = ['toFixed', 'toPrecision', 'toExponential', 'toString'] as const;
export type NumberFormat = (typeof NUMBER_FORMATS)[number];

/** How to make a printed value from a record's next words. Version 3 added all but `value`. */
export type Logged =
  /** One word. A bigint may take several `words`, lowest first. */
  | { value: ScalarName; words?: number }
  | { type: 'number' | 'bigint' | 'string' | 'boolean' | 'null' | 'undefined'; constant: string }
  /** A string. With a `format`, that method of the first part gives it, and the others are its arguments. */
  | { parts: Logged[]; format?: NumberFormat }
  /** A word with its length, and then its first elements. It has a `class` if it is a typed array. */
  | { items: Logged[]; class?: string }
  | { fields: [string, Logged][]; class?: string }
  /** A word with the index of the one that it is, and then all of them. */
  | { options: Logged[] };

/** A place in the source where a check can fail. */
export type FaultSite = (IndexSite | ArithmeticSite) & { line?: SourceLine };

export interface SourceLine {
  /** The line's text, and carets under the expression. */
  quote: string;
  /** Such as "at line 3 of kernel saxpy". */
  at: string;
}

/** Arithmetic whose answer the kernel cannot hold, or anything for which JavaScript throws. */
export interface ArithmeticSite {
  /** Says what went wrong, such as "a bigint was divided by zero". */
  problem: string;
  /** The error's code, if it is not `OVERFLOW`. */
  code?: 'KERNEL_FAULT';
}

export interface IndexSite {
  /** Names the array for people, such as "argument 1 (x)" or "local array tile". */
  array: string;
  /** Its length, or the argument whose length it is, along an axis if that has a rank. Absent if the kernel computes it. */
  length?: number | { argument: number; axis?: number };
  /** How to read the record's `detail`, which is the index. */
  index: 'i64' | 'f64';
}

export interface Signature {
  version: number;
  /** The entry point. */
  name: string;
  args: ArgumentDescription[];
  parameters: ParameterRole[];
  /** The kernel has no barrier or collective and skips work-items past the extent, so its grid may be padded. */
  padded: boolean;
  /** From version 2: its author did not state `real`, and so may not know that it computes in doubles. */
  defaultReal?: boolean;
  faultSites: FaultSite[];
  /** For each `print` call, its parts in order, where a string is fixed text. From version 3, also each call of `console`. */
  prints: ((string | Logged)[] | { method: (typeof CONSOLE_METHODS)[number]; values: Logged[] })[];
}

/**
 * Byte offsets in the record of a launch's first failed check. A work-item claims it by swapping `site` (u32) from 0
 * to its site's index plus one, then writes `detail` (64 bits) and its `globalId` (three u64).
 */
export const FaultRecord = { site: 0, detail: 8, globalId: 16, bytes: 40 } as const;

/**
 * Byte offsets in a launch's zeroed print buffer. A work-item adds its record's size to `used` (u32) and, if the record
 * ends within `capacity` (u32) bytes of `records`, writes it: the format's index plus one, then 8 bytes for each value.
 * The index takes 8 bytes too. Integers are extended to 64 bits and reals to f64.
 */
export const PrintBuffer = { used: 0, capacity: 4, records: 8 } as const;
