/**
 * Every operation of the IR, with its operands, result and effect. The builder, verifier and passes all read this table.
 *
 * In a type rule a capital stands for one type throughout: `I` an integer, `B` an integer or bool, `F` a float, `N` an
 * integer or float, `P` a pointer, `T` anything. A lower-case letter is a second, independent type of that class.
 */

/**
 * - `pure`: depends on its operands alone and cannot fail, so it may be moved, merged or run speculatively.
 * - `read`: reads memory. It may be dropped when unused.
 * - `convergent`: exchanges values between work-items, so it stays under the control flow where it is. It may be dropped
 *   when unused.
 * - `write`: is kept, in order.
 * - `identity`: makes a new object. It may be dropped when unused, but never merged.
 */
export type Effect = 'pure' | 'read' | 'convergent' | 'write' | 'identity';

export interface OperationRule {
  /** Absent where the operands depend on the attributes. */
  operands?: readonly string[];
  result: string;
  effect: Effect;
  commutative?: boolean;
}

function rule(signature: string, effect: Effect = 'pure'): OperationRule {
  const [operands, result] = signature.split('->').map((part) => part.trim());
  if (operands === '...') return { result, effect };
  return { operands: operands.split(' ').filter(Boolean), result, effect };
}

function commutative(signature: string): OperationRule {
  return { ...rule(signature), commutative: true };
}

export const OPERATIONS = {
  // Integers wrap. Dividing by zero, or the least value by -1, gives some value and never traps.
  add: commutative('I I -> I'),
  sub: rule('I I -> I'),
  mul: commutative('I I -> I'),
  sdiv: rule('I I -> I'),
  udiv: rule('I I -> I'),
  srem: rule('I I -> I'),
  urem: rule('I I -> I'),
  smin: commutative('I I -> I'),
  smax: commutative('I I -> I'),
  umin: commutative('I I -> I'),
  umax: commutative('I I -> I'),
  and: commutative('B B -> B'),
  or: commutative('B B -> B'),
  xor: commutative('B B -> B'),
  not: rule('bool -> bool'),
  // A shift's count is taken modulo the width.
  shl: rule('I I -> I'),
  lshr: rule('I I -> I'),
  ashr: rule('I I -> I'),
  // Zero has as many leading and trailing zeros as it has bits.
  clz: rule('I -> I'),
  ctz: rule('I -> I'),
  popcount: rule('I -> I'),

  // Floats round to nearest and keep subnormals. See `Attributes.precision`.
  fadd: commutative('F F -> F'),
  fsub: rule('F F -> F'),
  fmul: commutative('F F -> F'),
  fdiv: rule('F F -> F'),
  /** `a * b + c`, rounded once or twice, whichever is faster. The exact one is the `math` function `fma`. */
  mad: rule('F F F -> F'),
  fneg: rule('F -> F'),
  fabs: rule('F -> F'),
  sqrt: rule('F -> F'),
  floor: rule('F -> F'),
  ceil: rule('F -> F'),
  ftrunc: rule('F -> F'),
  rint: rule('F -> F'),
  copysign: rule('F F -> F'),
  // These two drop a NaN operand, as C's do, and may give either zero.
  fmin: commutative('F F -> F'),
  fmax: commutative('F F -> F'),
  // These two pass a NaN on and put -0 below 0, as JavaScript's do.
  fminimum: commutative('F F -> F'),
  fmaximum: commutative('F F -> F'),

  eq: commutative('I I -> bool'),
  ne: commutative('I I -> bool'),
  slt: rule('I I -> bool'),
  sle: rule('I I -> bool'),
  ult: rule('I I -> bool'),
  ule: rule('I I -> bool'),
  // With a NaN, only `fne` is true.
  feq: commutative('F F -> bool'),
  fne: commutative('F F -> bool'),
  flt: rule('F F -> bool'),
  fle: rule('F F -> bool'),
  select: rule('bool T T -> T'),

  trunc: rule('I -> i'),
  zext: rule('I -> i'),
  sext: rule('I -> i'),
  signedToFloat: rule('I -> F'),
  unsignedToFloat: rule('I -> F'),
  // Toward zero and saturating. NaN gives 0.
  floatToSigned: rule('F -> I'),
  floatToUnsigned: rule('F -> I'),
  fext: rule('f32 -> f64'),
  fround: rule('f64 -> f32'),
  bitcast: rule('N -> n'),

  /** The pointer moved by a signed number of bytes. */
  offset: rule('P i64 -> P'),
  pointerToInt: rule('P -> i64'),
  intToPointer: rule('i64 -> P'),
  /** To or from the generic space. Null stays null. */
  spaceCast: rule('P -> p'),
  /** Whether the pointer points into `space`. */
  inSpace: rule('generic* -> bool'),

  /** `size` bytes at `alignment`, not initialised, for one work-item. Only in the entry block. */
  alloca: rule('-> private*', 'identity'),
  load: rule('P -> T', 'read'),
  store: rule('P T -> void', 'write'),
  /** Applies `atomic` to memory and the operand, and gives the old value. */
  atomic: rule('P N -> N', 'write'),
  /** Takes the expected value, then the new one, and gives the old one. */
  compareExchange: rule('P I I -> I', 'write'),
  /**
   * A store whose value is computed from the element's old one, which it gives. Its operands and `callee` are those of an
   * `Update`. Lowering makes it atomic, unless no other work-item can be updating the element.
   */
  update: rule('... -> N', 'write'),
  fence: rule('-> void', 'write'),

  /** The id or size called `name`, along `axis`. See `BuiltinName`. */
  builtin: rule('-> T'),
  /** Waits for the work-items of `scope`, and orders their memory accesses. Those that have exited are not waited for. */
  barrier: rule('-> void', 'write'),
  /** The value that another lane of the subgroup holds. */
  shuffle: rule('T i32 -> T', 'convergent'),
  /** A bit for each active lane of the subgroup whose operand is true. */
  ballot: rule('bool -> i64', 'convergent'),
  /** A reduction or scan by `combine` over `scope`; or a broadcast, whose second operand is a linear index (i32). */
  collective: rule('... -> T', 'write'),

  call: rule('... -> T', 'write'),
  /** The scalar function `name` of the maths library, overloaded by its operand and result types. */
  math: rule('... -> T'),
  /** OpenCL's printf of `format`. Vectors are spread over several operands, and `%s` strings are part of the format. */
  printf: rule('... -> void', 'write'),
  /** Claims the `FaultRecord` for check number `site`, with a detail. The work-item goes on. See also `LEAVE_FUNCTION`. */
  fault: rule('global* i64 -> void', 'write'),
  /** Tells the host's monitor of an access or a synchronisation. Its operands are those of an `Observer`. */
  observe: rule('... -> void', 'write'),

  // These two are only on their way to SPIR-V's image instructions. The first operand is a parameter of the kernel.
  /**
   * Does `picture` to a texel, whose four components of the type `name` lie at the second operand. Any sampler comes next,
   * and then the coordinates.
   */
  picture: rule('... -> void', 'write'),
  /** The number of texels along `axis`. */
  pictureSize: rule('global* -> i32'),

  // Only the vectoriser makes the rest.
  /** The pointer to a place in the host's memory, from an i32 or, in wide code, an i64. */
  address: rule('I -> P'),
  /** Whether the work-item's own bit is set in a mask of lanes. */
  laneIn: rule('i32 -> bool'),
  /** Keeps a value across a barrier or a call, in `slot` of the context at the first operand. */
  save: rule('i32 T -> void', 'write'),
  restore: rule('i32 -> T', 'read'),
} as const satisfies Record<string, OperationRule>;

export type Operation = keyof typeof OPERATIONS;

export const DIVISIONS: ReadonlySet<Operation> = new Set(['sdiv', 'udiv', 'srem', 'urem']);

/** The pure operations that take so long that no pass repeats one, or runs it where it may not be needed. */
export const COSTLY: ReadonlySet<Operation> = new Set([...DIVISIONS, 'fdiv', 'sqrt', 'math']);

/** The type of each built-in. Those that have an axis come first. */
export const BUILTINS = {
  globalId: 'i64',
  localId: 'i64',
  groupId: 'i64',
  globalSize: 'i64',
  localSize: 'i64',
  groupCount: 'i64',
  globalOffset: 'i64',
  dimensions: 'i32',
  subgroupId: 'i32',
  subgroupLocalId: 'i32',
  /** The last subgroup of a group may be smaller than `subgroupMaxSize`. */
  subgroupSize: 'i32',
  subgroupMaxSize: 'i32',
  subgroupCount: 'i32',
  // Only lowering makes these: the bases of the module's data, the group's static local memory and the print buffer.
  dataBase: 'global*',
  localBase: 'local*',
  printBuffer: 'global*',
  /** Likewise, the thread's own copy of the accumulator whose number is given as the axis. */
  copyBase: 'global*',
  /** Only the vectoriser makes this: the start of the work-item's private memory. */
  privateBase: 'private*',
  /** Likewise, the address of the slots through which calls pass values. */
  callArea: 'i32',
  /** Likewise, the work-item's place in the group that is run, by which a fault names it. */
  linearId: 'i32',
} as const;

export type BuiltinName = keyof typeof BUILTINS;

export type Scope = 'subgroup' | 'group' | 'device' | 'system';

/** The operations by which many operands may be combined with an element in any order. */
export type Combiner = Extract<Operation, 'add' | 'and' | 'or' | 'xor' | 'smin' | 'smax' | 'umin' | 'umax' | 'fadd'>;

/** The operations of the same names, and three more. `load` ignores its operand, and `store` gives no useful value. */
export type AtomicOperation = Combiner | Extract<Operation, 'sub' | 'fmin' | 'fmax'> | 'exchange' | 'load' | 'store';
