/** A module of LLVM IR, with no more detail than SPIR-V can use. Names are without their `%` or `@`. */
import type { Type } from './types.js';

/** Only an argument has an alignment. */
export type Operand = { type: Type; alignment?: number } & (
  | { kind: 'local' | 'global'; name: string }
  /** The bits of an integer or a float. */
  | { kind: 'number'; bits: bigint }
  /** Null, zeros, and also `undef` and `poison`, for which any value will do. */
  | { kind: 'zero' }
  | { kind: 'composite'; members: Operand[] }
  | { kind: 'string'; bytes: Uint8Array }
  | { kind: 'expression'; instruction: Instruction }
);

export interface Instruction {
  op: string;
  result?: string;
  /** The type that the text states apart from its operands': what is loaded, allocated, indexed, returned or cast to. */
  type: Type;
  operands: Operand[];
  /** Its keywords: flags such as `nsw` and `volatile`, a comparison's predicate, an atomic's operation and order. */
  words: string[];
  /** The targets of a terminator, or where each operand of a phi comes from. */
  labels: string[];
  /** The path of `extractvalue` or `insertvalue`. */
  indexes: number[];
  /** The name of its `DILocation`. */
  location?: string;
  alignment?: number;
}

export interface Block {
  label: string;
  instructions: Instruction[];
}

export interface Parameter {
  name: string;
  type: Type;
  /** Set on a pointer to a value of which the callee gets its own copy. */
  byValue?: Type;
  alignment?: number;
  isRestricted: boolean;
}

export interface Func {
  name: string;
  result: Type;
  parameters: Parameter[];
  blocks: Block[];
  hasKernelConvention: boolean;
  /** By kind, such as `dbg`: the name of a node of metadata. */
  attachments: Map<string, string>;
  /** The functions and variables that its body names. */
  uses: Set<string>;
}

export interface Variable {
  name: string;
  type: Type;
  space: number;
  /** Absent if the module only declares it. */
  initialiser?: Operand;
  alignment?: number;
  isExported: boolean;
}

export interface Module {
  triple: string;
  /** Only those with a body. */
  functions: Map<string, Func>;
  variables: Map<string, Variable>;
  /** The text of each node, by a name such as `!12`. Few are ever looked into. */
  metadata: Map<string, string>;
}
