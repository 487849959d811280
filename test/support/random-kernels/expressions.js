// Random OpenCL C expressions. None has undefined behaviour or a side effect, and each has exactly one right value.

export const INTEGER_TYPES = ['char', 'uchar', 'short', 'ushort', 'int', 'uint', 'long', 'ulong'];
export const INPUT_LENGTH = 64;
export const ARRAY_LENGTH = 6;

const EDGES = [0, 1, 2, 3, 7, 31, 32, 127, 128, 255, 256, 65535, 0x7fffffff, 0x80000000, 0xffffffff];
const DIVISORS = [2, 3, 5, 7, 8, 10, 14, 100, 641, 1000003];
const IDS = ['get_global_id', 'get_local_id'];
const UNIFORM_IDS = ['get_group_id', 'get_local_size', 'get_global_size', 'get_num_groups'];

export class Expressions {
  /** The names that may be read. Counters are small ints, on which signed arithmetic cannot overflow. */
  variables = [];
  counters = [];
  /** Further terms that the caller allows, each a function that gives text. */
  extraTerms = [];

  constructor(random) {
    this.random = random;
  }

  /** The same for every work-item of a group. */
  uniform() {
    const { random } = this;
    return random.pick([
      'n',
      `(uint)${random.pick(UNIFORM_IDS)}(${random.between(0, 1)})`,
      `in[${random.between(0, 9)}]`,
    ]);
  }

  /** An int within a few thousand of zero. */
  small() {
    const { random } = this;
    const term = () => random.pick([`(int)${random.pick(IDS)}(${random.between(0, 2)})`, 'lid', ...this.counters]);
    return random.choose([
      [2, term],
      [1, () => `(${term()} * ${random.between(-3, 5)} + ${random.between(-9, 9)})`],
      [1, () => `(${term()} ${random.pick(['+', '-'])} ${term()})`],
    ]);
  }

  index(length, depth = 1) {
    const { random } = this;
    return random.choose([
      [1, () => String(random.between(0, length - 1))],
      [2, () => `(uint)${this.small()} % ${length}u`],
      [2, () => `(uint)${this.value(depth)} % ${length}u`],
    ]);
  }

  leaf() {
    const { random } = this;
    return random.choose([
      [8, () => random.pick(this.variables)],
      [2, () => this.small()],
      [1, () => this.uniform()],
      [1, () => `${random.pick(EDGES)}u`],
      [1, () => `(${random.between(-20, 20)})`],
      [this.extraTerms.length > 0 && 3, () => random.pick(this.extraTerms)()],
    ]);
  }

  value(depth = 2) {
    if (depth <= 0) return this.leaf();
    const { random } = this;
    const type = random.pick(INTEGER_TYPES);
    const wrapping = random.pick(['uint', 'uint', 'ulong']);
    const as = (cast) => `(${cast})${this.value(depth - random.between(1, 2))}`;
    const division = () => random.pick(['/', '%']);
    const text = random.choose([
      [6, () => `${as(wrapping)} ${random.pick(['+', '+', '-', '*'])} (${wrapping})${as(type)}`],
      [3, () => `${as(type)} ${random.pick(['&', '|', '^', '^'])} ${as(random.pick(INTEGER_TYPES))}`],
      [1, () => `${as(wrapping)} << ${this.leaf()}`],
      [2, () => `${as(type)} >> ${random.chance(0.6) ? random.between(1, 31) : this.leaf()}`],
      [2, () => `${as(type)} ${division()} ${random.pick([1, 1, -1]) * random.pick(DIVISORS)}`],
      [1, () => `${as(type)} ${division()} (1 + ${as('uchar')})`],
      [2, () => `${this.condition(depth - 1)} ? ${as(type)} : ${as(type)}`],
      [1, () => `${random.pick(['min', 'max', 'rotate', 'mul_hi', 'add_sat', 'hadd'])}(${as(type)}, ${as(type)})`],
      [1, () => `${random.pick(['clz', 'popcount'])}(${as(type)})`],
      [1, () => `convert_${type}_sat((float)${as('short')} * 0.75f)`],
      [2, () => `in[${this.index(INPUT_LENGTH, depth - 1)}]`],
      [2, () => `array[${this.index(ARRAY_LENGTH, depth - 1)}]`],
      [1, () => this.condition(depth - 1)],
    ]);
    return `(${text})`;
  }

  condition(depth = 1) {
    const { random } = this;
    const type = random.pick(INTEGER_TYPES);
    const relation = random.pick(['<', '<=', '>', '>=', '==', '!=']);
    const text = random.choose([
      [3, () => `(${type})${this.value(depth)} ${relation} (${type})${this.value(depth - 1)}`],
      [3, () => `(${this.value(depth)} & ${random.pick([1, 2, 3, 4])}) ${random.pick(['==', '!='])} 0`],
      [2, () => `${this.small()} ${relation} ${random.between(0, 6)}`],
      [1, () => `${this.uniform()} % 3u != 0`],
      [depth > 0 && 2, () => `${this.condition(depth - 1)} ${random.pick(['&&', '||'])} ${this.condition(depth - 1)}`],
    ]);
    return `(${text})`;
  }
}
