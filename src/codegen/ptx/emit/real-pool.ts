/** The name of the array in the constant bank. */
const NAME = 'reals';
/** A quarter of the bank. */
const MOST_REALS = 2048;

/**
 * A module's f64 constants. An instruction has room only for the upper half of an f64, so a longer constant costs two
 * instructions before each use. Loading it from the constant bank costs one, and it mostly stays in its register in a
 * loop.
 */
export class RealPool {
  private readonly places = new Map<string, string>();

  /** The address of an f64 literal, or undefined where the literal itself serves. */
  placeOf(literal: string): string | undefined {
    const { places } = this;
    if (literal.endsWith('00000000')) return undefined;
    if (!places.has(literal) && places.size < MOST_REALS) places.set(literal, `[${NAME}+${8 * places.size}]`);
    return places.get(literal);
  }

  declare(): string[] {
    return this.places.size === 0
      ? []
      : [`.const .align 8 .f64 ${NAME}[] = {${[...this.places.keys()].join(', ')}};\n`];
  }
}
