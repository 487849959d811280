/** Where a pointer points. A `generic` pointer may point into global, local or private memory. */
export type Space = 'global' | 'constant' | 'local' | 'private' | 'generic';

/** Integers have no sign: operations do. A half is an `i16` of bits, computed on as an `f32`. */
export type IntegerType = 'i8' | 'i16' | 'i32' | 'i64';
export type FloatType = 'f32' | 'f64';
export type PointerType = `${Space}*`;
export type Type = 'void' | 'bool' | IntegerType | FloatType | PointerType;

const BITS: Readonly<Record<Type, number>> = {
  void: 0,
  bool: 1,
  i8: 8,
  i16: 16,
  i32: 32,
  i64: 64,
  f32: 32,
  f64: 64,
  'global*': 64,
  'constant*': 64,
  'local*': 64,
  'private*': 64,
  'generic*': 64,
};

export function isType(text: string): text is Type {
  return Object.hasOwn(BITS, text);
}

export function isInteger(type: Type): type is IntegerType {
  return type === 'i32' || type === 'i64' || type === 'i8' || type === 'i16';
}

export function isFloat(type: Type): type is FloatType {
  return type === 'f32' || type === 'f64';
}

export function isPointer(type: Type): type is PointerType {
  return type.endsWith('*');
}

export function bitsOf(type: Type): number {
  return BITS[type];
}

/** The size in memory. A bool has none: front ends store it as an integer. */
export function bytesOf(type: Type): number {
  return BITS[type] >> 3;
}

export function integerOfBits(bits: number): IntegerType {
  return `i${bits}` as IntegerType;
}

export function pointerTo(space: Space): PointerType {
  return `${space}*`;
}

export function spaceOf(type: PointerType): Space {
  return type.slice(0, -1) as Space;
}
