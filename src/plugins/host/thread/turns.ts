import { hasWork, type Seat } from '../protocol.js';

/** Shares one thread's time among the channels that have work. The one that has had least goes next. */
export class Turns {
  readonly #seats: readonly Seat[];
  readonly #channels: readonly Int32Array[];
  /** In milliseconds. A channel that has been idle starts from the time of the last that was chosen, and so saves none up. */
  readonly #spent: Float64Array;
  #floor = 0;
  #last = 0;
  #since = 0;

  constructor(seats: readonly Seat[]) {
    this.#seats = seats;
    this.#channels = seats.map(({ words }) => words);
    this.#spent = new Float64Array(seats.length);
  }

  /** Chooses among the first `count` channels. The time until the next call counts as the chosen one's. */
  next(count: number): Seat | undefined {
    const [channels, spent] = [this.#channels, this.#spent];
    if (count === 1) return hasWork(channels[0], channels) ? this.#seats[0] : undefined;
    if (this.#since > 0) spent[this.#last] += performance.now() - this.#since;
    let best = -1;
    for (let step = 1; step <= count; step++) {
      const channel = (this.#last + step) % count;
      if (spent[channel] < this.#floor) spent[channel] = this.#floor;
      if ((best < 0 || spent[channel] < spent[best]) && hasWork(channels[channel], channels)) best = channel;
    }
    this.#since = best < 0 ? 0 : performance.now();
    if (best < 0) return undefined;
    this.#last = best;
    this.#floor = spent[best];
    return this.#seats[best];
  }
}
