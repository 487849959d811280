// Makes a random OpenCL C kernel from a seed. It has no undefined behaviour and no race, and it always ends.
import { ARRAY_LENGTH, Expressions, INPUT_LENGTH, INTEGER_TYPES } from './expressions.js';
import { Random } from './random.js';

const VARIABLES = 5;
const SLOTS = 4;
const COUNTERS = 4;
const MAX_DEPTH = 3;
const GROUP_SHAPES = [[1], [3], [7], [8], [13], [16], [33], [64], [5, 3], [8, 2], [1, 6], [9, 4], [3, 2, 2], [4, 3, 2]];

const indent = (lines) => lines.map((line) => `  ${line}`);
const braces = (head, lines, tail = '') => [`${head} {`.trim(), ...indent(lines), `}${tail}`];
const product = (sizes) => sizes.reduce((a, b) => a * b);

class KernelWriter {
  #names = 0;
  #helpers = [];

  constructor(random, name, groupSize, statements) {
    this.random = random;
    this.name = name;
    this.groupSize = groupSize;
    this.budget = statements;
    this.expressions = new Expressions(random);
    this.expressions.variables = Array.from({ length: VARIABLES }, (_, index) => `v${index}`);
  }

  fresh(prefix) {
    return `${prefix}${this.#names++}`;
  }

  /** `place` has the depth, and says whether `break`, `continue` and `return` are allowed and which labels lie ahead. */
  block(place) {
    const inner = { ...place, depth: place.depth + 1 };
    return Array.from({ length: this.random.between(1, 3) }, () => this.statement(inner)).flat();
  }

  statement(place) {
    const { random, expressions } = this;
    const nests = place.depth < MAX_DEPTH && this.budget-- > 0;
    const variable = random.pick(expressions.variables);
    const leave = (how) => [`if ${expressions.condition()} ${how};`];
    return random.choose([
      [5, () => [`${variable} = (ulong)${variable} * 3 + ${expressions.value()};`]],
      [2, () => [`${variable} = ${expressions.value()};`]],
      [2, () => [`array[${expressions.index(ARRAY_LENGTH)}] ^= ${expressions.value(1)};`]],
      [1, () => [`mine[${expressions.index(SLOTS)}] += ${expressions.value(1)};`]],
      [1, () => this.punning(variable)],
      [
        1,
        () => [`${variable} ^= ${this.name}_mix(&array[${expressions.index(ARRAY_LENGTH)}], ${expressions.value(1)});`],
      ],
      [1, () => [`atomic_add(&counters[${expressions.index(COUNTERS)}], (uint)${expressions.value(1)});`]],
      [this.#helpers.length > 0 && 3, () => this.call(variable)],
      [nests && 4, () => this.branch(place)],
      [nests && 5, () => this.loop(place)],
      [nests && 1, () => this.cases(place)],
      [nests && 1, () => this.skip(place)],
      [nests && 1, () => this.tangle(place)],
      [place.breaks && 2, () => leave('break')],
      [place.continues && 1, () => leave('continue')],
      [place.returns && 1, () => leave(`{ mine[0] ^= ${variable}; return ${place.gives ? variable : ''}; }`)],
      [place.labels.length > 0 && 2, () => leave(`goto ${random.pick(place.labels)}`)],
    ]);
  }

  call(variable) {
    const { random, expressions } = this;
    const args = expressions.variables.map(() => (random.chance(0.3) ? expressions.uniform() : expressions.leaf()));
    return [`${variable} ^= ${random.pick(this.#helpers)}(mine, counters, in, n, lid, array, ${args.join(', ')});`];
  }

  /** A function in which the kernel's names mean the like. Those that are written after it may call it. */
  helper(element) {
    const { random, expressions, budget } = this;
    const name = this.fresh(`${this.name}_helper`);
    const own = random.chance(0.4);
    const parameters = [
      `global ulong *mine, global uint *counters, global const uint *in, uint n, int lid, ${element} *${own ? 'given' : 'array'}`,
      ...expressions.variables.map((variable) => `${random.pick(INTEGER_TYPES)} ${variable}`),
    ];
    const copy = [
      `${element} array[${ARRAY_LENGTH}];`,
      `for (int i = 0; i < ${ARRAY_LENGTH}; i++) array[i] = given[i]++;`,
    ];
    const body = own ? copy : [];
    this.budget = 3;
    while (this.budget > 0)
      body.push(
        ...this.statement({ depth: 1, labels: [], breaks: false, continues: false, returns: true, gives: true }),
      );
    this.budget = budget;
    this.#helpers.push(name);
    const head = `static __attribute__((noinline)) ${random.pick(INTEGER_TYPES)} ${name}(${parameters.join(', ')})`;
    return braces(head, [...body, `return ${expressions.value()};`]);
  }

  punning(variable) {
    const { expressions } = this;
    const [written, read] = [0, 1].map(() =>
      this.random.pick([
        ['b', 8],
        ['h', 4],
        ['w', 2],
      ]),
    );
    return braces('', [
      'union { ulong l; uchar b[8]; short h[4]; uint w[2]; } pun;',
      `pun.l = ${expressions.value(1)};`,
      `pun.${written[0]}[${expressions.index(written[1], 0)}] = ${variable};`,
      `${variable} = pun.l >> 5 ^ pun.${read[0]}[${expressions.index(read[1], 0)}];`,
    ]);
  }

  branch(place) {
    const first = braces(`if ${this.expressions.condition()}`, this.block(place));
    return this.random.chance(0.5) ? first : [...first, ...braces('else', this.block(place))];
  }

  loop(place) {
    const { random, expressions } = this;
    const counter = this.fresh('i');
    const trips = random.pick([
      String(random.between(1, 5)),
      `(int)((uint)${expressions.value(1)} % 6u)`,
      `(int)(${expressions.uniform()} % 4u)`,
    ]);
    const limit = `${counter}n`;
    expressions.counters.push(counter);
    const body = this.block({ ...place, breaks: true, continues: true });
    const goesOn = expressions.condition();
    expressions.counters.pop();
    const forms = [
      braces(`for (${counter} = 0; ${counter} < ${limit}; ${counter}++)`, body),
      braces(`for (${counter} = ${limit} * 2; ${counter} > 0; ${counter} -= ${random.between(1, 3)})`, body),
      braces(`while (${counter}++ < 5 && ${goesOn})`, body),
      braces('do', body, ` while (++${counter} < ${limit});`),
    ];
    return braces('', [`int ${counter} = 0, ${limit} = ${trips};`, ...random.pick(forms)]);
  }

  cases(place) {
    const { random } = this;
    const labels = ['case 0:', `case ${random.between(1, 3)}:`, 'case 4: case 5:', 'default:'].filter(() =>
      random.chance(0.75),
    );
    const arms = labels.flatMap((label) => [
      ...braces(label, this.block({ ...place, breaks: true })),
      ...(random.chance(0.7) ? ['break;'] : []),
    ]);
    return braces(`switch ((uint)${this.expressions.value(1)} % 7u)`, arms);
  }

  /** Code that a `goto` may leave, from however deep in it. */
  skip(place) {
    const label = this.fresh('past');
    return [...this.block({ ...place, labels: [...place.labels, label] }), `${label}:;`];
  }

  /** A loop with two entries. PoCL crashes on those, so with `SINGLE_ENTRY` it is the same loop written with one. */
  tangle(place) {
    const [fuel, skips, top, middle] = ['fuel', 'skips', 'top', 'middle'].map((prefix) => this.fresh(prefix));
    return braces('', [
      `int ${fuel} = 0, ${skips} = ${this.expressions.condition()};`,
      '#ifdef SINGLE_ENTRY',
      `${top}: if (${fuel} > 0 || !${skips})`,
      '#else',
      `if (${skips}) goto ${middle};`,
      `${top}:`,
      '#endif',
      ...braces('', this.block(place)),
      ...braces(`${middle}:`, this.block(place)),
      `if (${fuel}++ < 3 && ${this.expressions.condition()}) goto ${top};`,
    ]);
  }

  /** Code that every work-item of a group runs, and so may hold barriers. */
  together(depth) {
    const { random, expressions } = this;
    const inner = () => Array.from({ length: random.between(1, 2) }, () => this.together(depth + 1)).flat();
    const counter = this.fresh('round');
    return random.choose([
      [3, () => this.exchange(depth)],
      [2, () => this.statement({ depth: depth + 1, labels: [], breaks: false, continues: false, returns: false })],
      [
        depth < 2 && 2,
        () => braces(`for (uint ${counter} = 0; ${counter} <= ${expressions.uniform()} % 3u; ${counter}++)`, inner()),
      ],
      [depth < 2 && 1, () => braces(`if (${expressions.uniform()} % 3u != 1)`, inner())],
    ]);
  }

  /** Each work-item writes its own element, and only between the two barriers does any read another's. */
  exchange(depth) {
    const { expressions } = this;
    const written = `tile[lid] = ${expressions.value(1)};`;
    const read = () => `tile[(lid + (uint)${expressions.small()} % 64u) % ${this.groupSize}u]`;
    expressions.extraTerms.push(read);
    const reading = this.statement({ depth: depth + 1, labels: [], breaks: false, continues: false, returns: false });
    expressions.extraTerms.pop();
    const barrier = 'barrier(CLK_LOCAL_MEM_FENCE);';
    return [written, barrier, `${this.random.pick(expressions.variables)} ^= ${read()};`, ...reading, barrier];
  }

  write(helperCount) {
    const { random, name, expressions } = this;
    const element = random.pick(INTEGER_TYPES);
    const input = (index) => `in[(gid * ${random.between(0, 3)} + ${index}) % ${INPUT_LENGTH}]`;
    const setup = [
      `local ${random.pick(INTEGER_TYPES)} tile[${this.groupSize}];`,
      'int lid = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);',
      'size_t gid = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);',
      `global ulong *mine = out + gid * ${SLOTS};`,
      ...expressions.variables.map((variable, index) => `${random.pick(INTEGER_TYPES)} ${variable} = ${input(index)};`),
      `${element} array[${ARRAY_LENGTH}];`,
      `for (int i = 0; i < ${ARRAY_LENGTH}; i++) array[i] = ${input('i')};`,
    ];
    const helpers = Array.from({ length: helperCount }, () => this.helper(element)).flat();
    const body = [];
    const barrierBudget = random.pick([this.budget, this.budget / 2, 0]);
    while (this.budget > barrierBudget) body.push(...this.together(0));
    while (this.budget > 0)
      body.push(...this.statement({ depth: 0, labels: [], breaks: false, continues: false, returns: true }));
    const results = [
      ...expressions.variables.map(
        (variable, index) => `mine[${index % SLOTS}] = mine[${index % SLOTS}] * 31 + ${variable};`,
      ),
      `for (int i = 0; i < ${ARRAY_LENGTH}; i++) mine[1] = mine[1] * 31 + array[i];`,
    ];
    const mix = ['if (by & 1) return *place;', '*place ^= by >> 3;', 'return by * 5;'];
    const parameters = 'global ulong *out, global uint *counters, global const uint *in, uint n';
    return [
      ...braces(`static uint ${name}_mix(${element} *place, uint by)`, mix),
      ...helpers,
      ...braces(`kernel void ${name}(${parameters})`, [...setup, ...body, ...results]),
    ].join('\n');
  }
}

/** The kernel of a seed, and its range. `statements` is about how many it has, apart from those of its `helpers`. */
export function generateProgram(seed, statements = 8, helpers = 0) {
  const random = new Random(seed);
  const local = random.pick(GROUP_SHAPES);
  const global = local.map((size) => size * random.between(1, local.length === 1 ? 3 : 2));
  const name = `random${seed}`;
  return {
    seed,
    name,
    range: { global, local },
    source: new KernelWriter(random, name, product(local), statements).write(helpers),
  };
}

/** Fresh arguments for a program's kernel. It writes to the first two. */
export function argumentsOf({ seed, range }) {
  const random = new Random(~seed);
  const input = Uint32Array.from({ length: INPUT_LENGTH }, () => random.bits() >>> random.pick([0, 0, 16, 28]));
  return [new BigUint64Array(product(range.global) * SLOTS), new Uint32Array(COUNTERS), input, random.between(0, 99)];
}
