/**
 * Most launches repeat the range and the integers of the one before, so what follows from those need not be worked out
 * again. Each `update` keeps what it is given, and says whether that differs from the last. Neither allocates.
 */

export interface LaunchRange {
  groupCount: readonly number[];
  groupSize: readonly number[];
  globalOffset: readonly number[];
}

export class RangeChanges {
  readonly #last = new Float64Array(9).fill(Number.NaN);

  update({ groupCount, groupSize, globalOffset }: LaunchRange): boolean {
    const last = this.#last;
    let changed = false;
    for (let axis = 0; axis < 3; axis++) {
      if (
        last[axis] === groupCount[axis] &&
        last[3 + axis] === groupSize[axis] &&
        last[6 + axis] === globalOffset[axis]
      )
        continue;
      last[axis] = groupCount[axis];
      last[3 + axis] = groupSize[axis];
      last[6 + axis] = globalOffset[axis];
      changed = true;
    }
    return changed;
  }
}

/** Watches some elements of an array, such as words of the argument block. */
export class ElementChanges {
  readonly #indices: readonly number[];
  readonly #last: Float64Array;

  constructor(indices: readonly number[]) {
    this.#indices = indices;
    this.#last = new Float64Array(indices.length).fill(Number.NaN);
  }

  update(array: Uint32Array | Float64Array): boolean {
    const indices = this.#indices;
    const last = this.#last;
    let changed = false;
    for (let each = 0; each < indices.length; each++) {
      const value = array[indices[each]];
      if (last[each] === value) continue;
      last[each] = value;
      changed = true;
    }
    return changed;
  }
}

/** The indices of the 32-bit words that hold these bytes. */
export function wordsOf(offset: number, bytes: number): number[] {
  const first = offset >> 2;
  return Array.from({ length: Math.ceil((offset + bytes) / 4) - first }, (_, index) => first + index);
}
