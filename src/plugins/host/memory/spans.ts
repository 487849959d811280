export interface Span {
  start: number;
  bytes: number;
}

const endOf = ({ start, bytes }: Span) => start + bytes;

/** A set of addresses. */
export class Spans {
  /** In order of address, and never adjacent. */
  readonly list: Span[] = [];
  bytes = 0;

  /** None of the span may be in the set. Gives the run that it has become part of. */
  add({ start, bytes }: Span): Span {
    const { list } = this;
    let from = this.#firstEndingAfter(start);
    let to = from;
    const merged = { start, bytes };
    if (list[to]?.start === start + bytes) merged.bytes += list[to++].bytes;
    if (from > 0 && endOf(list[from - 1]) === start) {
      merged.start = list[--from].start;
      merged.bytes += list[from].bytes;
    }
    list.splice(from, to - from, merged);
    this.bytes += bytes;
    return merged;
  }

  /** Says whether any of the span was in the set. */
  remove(span: Span): boolean {
    const { list } = this;
    const from = this.#firstEndingAfter(span.start);
    let to = from;
    while (to < list.length && list[to].start < endOf(span)) this.bytes -= list[to++].bytes;
    if (to === from) return false;
    const rests = [
      { start: list[from].start, bytes: span.start - list[from].start },
      { start: endOf(span), bytes: endOf(list[to - 1]) - endOf(span) },
    ].filter(({ bytes }) => bytes > 0);
    list.splice(from, to - from, ...rests);
    for (const { bytes } of rests) this.bytes += bytes;
    return true;
  }

  /** The lowest place, from `least` on, at which the set has so many bytes in a row. */
  find(bytes: number, least = 0): number | undefined {
    const run = this.list.find((each) => endOf(each) - Math.max(each.start, least) >= bytes);
    return run && Math.max(run.start, least);
  }

  #firstEndingAfter(address: number): number {
    let [low, high] = [0, this.list.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (endOf(this.list[middle]) > address) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
