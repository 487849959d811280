/** How much a kernel's source may ask of the compiler. Each limit lies far above what people or generators write. */
export const SOURCE_LIMITS = {
  /** Levels of syntax, with every call inlined. The compiler follows them on the call stack. */
  nesting: 1000,
  /** Expressions, statements and operations, with every call inlined and every list unrolled. */
  steps: 1_000_000,
  /** Calls within one another, where a function calls itself. */
  recursion: 128,
  /** Characters of a constant string, and bits of a constant bigint. */
  constantSize: 2 ** 16,
  /** Levels of arrays and objects in an entry of `use`. */
  useNesting: 64,
  /** Values in all of `use`, where a table of numbers counts as one. */
  useValues: 100_000,
  /** Elements of an array from outside the kernel. It is compiled in, and compared at each launch. */
  capturedElements: 2 ** 20,
  /** Kinds of object that one variable may hold, and levels of objects that may be null within one another. */
  layouts: 16,
} as const;
