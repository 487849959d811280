/** A seeded source of choices (SplitMix32). */
export class Random {
  #state;

  constructor(seed) {
    this.#state = Math.imul(seed, 0x2545f491);
  }

  bits() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let mixed = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return (mixed ^ (mixed >>> 15)) >>> 0;
  }

  /** Both ends are included. */
  between(least, greatest) {
    return least + (this.bits() % (greatest - least + 1));
  }

  chance(probability) {
    return this.bits() < probability * 2 ** 32;
  }

  pick(items) {
    return items[this.between(0, items.length - 1)];
  }

  /** Calls one of `[weight, action]`. A weight of `false` rules its action out. */
  choose(options) {
    const [, action] = this.pick(options.flatMap((option) => Array(Number(option[0])).fill(option)));
    return action();
  }
}
