export function alignUp(value: number, alignment: number): number {
  return Math.ceil(value / alignment) * alignment;
}

/** The greatest power of two that is no more than `value`. */
export function floorToPowerOfTwo(value: number): number {
  return 2 ** Math.floor(Math.log2(value));
}
