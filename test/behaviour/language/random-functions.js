// Writes random functions in the kernel language. With no options, a kernel must give the very bits that JavaScript gives,
// whatever the values are. Under `real: f32` a strict kernel must too, for functions that keep to what that promises:
// - `+ 0` clears a -0 that only JavaScript would have;
// - a quotient depends on `i`, since a constant one is folded to a real;
// - `Math.fround` follows each operation on reals;
// - an integer that may pass 2^53 or be NaN goes through `k.watched`, and if one does, the kernel may raise OVERFLOW.

export const WORK_ITEMS = 24;
/** Of each kind, for each work-item. */
export const RESULTS = 8;
export const INPUTS = 32;

export function seededRandom(seed) {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    const again = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((again ^ (again >>> 15)) >>> 0) / 2 ** 32;
  };
}

// In a form, a capital stands for a random expression: I an integer of 33 bits at most, R a real, B a boolean, L a bigint
// that is signed and U one that is not. Q is a quotient of integers, W a rounded one, and V a rounded real.
// O is an instance of a class that `SURROUNDINGS` declares, N one or null or undefined, and M an integer or one of those two.
const FORMS = {
  I: [
    '((I + I) | 0)',
    '((I - I) >>> 0)',
    '((I * (I & 1023) + I) % 2147483647 + 0)',
    '(I % (I || 1) + 0)',
    '(k.watched(I * (I >> 9)) % 1000003 + 0)',
    '(k.watched(I % (I | b)) + 0)',
    '((i * v + I) % u + 0)',
    '(I & I)',
    '(I | I)',
    '(I ^ I)',
    '(~I)',
    '(I << I)',
    '(I >> I)',
    '(I >>> I)',
    '(-I + 0)',
    'Math.imul(I, I)',
    'Math.clz32(I)',
    'Math.abs(I)',
    'Math.sign(I)',
    'Math.min(I, I)',
    'Math.max(I, I, I)',
    '(B ? I : I)',
    '(I || I)',
    '(I && I)',
    '(+B)',
    '(Q | 0)',
    '(Q >>> 0)',
    '(W | 0)',
    '(Math.floor(I / 7) + 0)',
    '(Math.ceil(I / 16) + 0)',
    '(Math.round(I / -6) + 0)',
    '(R | 0)',
    '(V >>> I)',
    'k.i8(R)',
    'k.u16(I)',
    'ints[I & 31]',
    'list[I & 3]',
    'bytes[I & 7]',
    'pair.low',
    'Number(L % 100000n)',
    'Number(U >> 40n)',
    'k.i32(L)',
    'mix(I, I)',
    'k.clamp(I, I)',
    'O.low',
    'O.score(I)',
    'O.both',
    '(N?.low ?? I)',
    '(N?.with(I).score(I) ?? I)',
    '(M ?? I)',
    '(M | 0)',
    '(ints[I % 40] ?? I)',
    '(list[I & 7] ?? I)',
    '(PRIMES[I & 15] ?? SETTINGS.fallback)',
    '(ROWS[I & 3]?.[I & 3] ?? I)',
    'BYTES[I & 63]',
    'fold(I, 3)',
    'salted(I)',
  ],
  Q: [
    '((I + i) / I)',
    '((I + i) / I)',
    '((I + i) / 3)',
    '((W + i) / I)',
    '(-Q)',
    'Math.abs(Q)',
    '(B ? Q : I)',
    'Math.min(Q, I)',
    'Math.max(Q, Q)',
  ],
  W: [
    '(Math.floor(Q) + 0)',
    '(Math.ceil(Q) + 0)',
    '(Math.trunc(Q) + 0)',
    '(Math.round(Q) + 0)',
    '(W + I)',
    '(I - W)',
    '(W * (I & 7) + 0)',
    '(W % 11 + 0)',
    'Math.min(W, I)',
    'Math.abs(W)',
    '(B ? W : I)',
  ],
  R: [
    'round(R + R)',
    'round(R - R)',
    'round(R * R)',
    'round(R / R)',
    'round(R * 0.75)',
    'round(R + 3)',
    'round(R % R)',
    'round(R + round(I))',
    'round(Math.sqrt(R))',
    '(-R)',
    'Math.abs(R)',
    'Math.min(R, R)',
    'Math.max(R, -1.5)',
    'Math.sign(R)',
    'Math.fround(R)',
    '(B ? R : R)',
    '(R || R)',
    'V',
    'reals[I & 31]',
    'pair.high',
    'O.high',
    '(N?.high ?? R)',
  ],
  O: [
    'new Base(I, R)',
    'new Derived(I, R, I)',
    'Derived.of(I)',
    'O.with(I)',
    '(B ? O : O)',
    '(N ?? O)',
    '(N || O)',
    'FEW[I & 3]',
    'MANY[I & 31]',
  ],
  N: ['O', '(B ? O : null)', '(B ? undefined : N)', 'FEW[I & 7]?.with(I)', 'N?.with(I)', '(N && O)', 'above(O, I)'],
  M: ['N?.low', '(B ? I : null)', '(B ? M : M)', 'O.extra', '(M ?? M)'],
  V: ['Math.floor(R)', 'Math.ceil(R)', 'Math.trunc(R)', 'Math.round(R)'],
  B: [
    '(I < I)',
    '(I >= I)',
    '(I === I)',
    '(R < R)',
    '(R >= R)',
    '(R !== R)',
    '(Q < I)',
    '(I <= Q)',
    '(Q === I)',
    '(Q > 0.25)',
    '(W < I)',
    '(V <= I)',
    '(L < L)',
    '(U >= L)',
    '(U < U)',
    '(L > I)',
    '(!B)',
    '(!R)',
    '(B && B)',
    '(B || B)',
    '(B === B)',
    'Number.isNaN(R)',
    'Number.isFinite(Q)',
    'Number.isInteger(R)',
    '(N === null)',
    '(N == null)',
    '(!N)',
    '(M === undefined)',
    '(M == M)',
    '(M < I)',
    '(N instanceof Derived)',
    "(typeof M === 'number')",
    "(O.kind === 'derived')",
    '(FEW[I & 3] === FEW[I & 3])',
  ],
  L: [
    'k.i64(L + L)',
    'k.i64(L - U)',
    'k.i64(L * L)',
    '(L & L)',
    '(L ^ L)',
    '(~L)',
    'k.i64(L / (L | 1n))',
    '(L % (U | 1n))',
    '(L >> BigInt(I & 127))',
    'k.i64(L << BigInt(I % 70 | 0))',
    'BigInt(I | 0)',
    'BigInt.asIntN(20, U)',
    '(B ? L : L)',
    'bigs[I & 31]',
  ],
  U: ['k.u64(L)', 'k.u64(U * 0x9e3779b97f4a7c15n)', '(U >> 7n)', '(U / (U | 1n))', '(U % 1000003n)', '(U | U)'],
};

/** Where every number is a double, any may stand for any other. */
const DOUBLE_FORMS = {
  I: [
    ...['+', '+', '-', '-', '*', '*', '*', '%', '%'].map((operator) => `(I ${operator} I)`),
    '(I * 1103515245 + 12345)',
    '(I + 9007199254740990)',
    '(i * v + I)',
    '(I % u)',
    '(I % 16)',
    'Math.floor(I / v)',
    'Math.ceil(I * 0.25)',
    'Math.min(I, 100)',
    'Math.max(I, 0)',
    'ints[Math.floor(Math.abs((i * v + I) % 32)) || 0]',
    'ints[Math.floor(i / u) + (I & 7)]',
    '(-0)',
    'W',
    'Q',
    'V',
  ],
  R: ['I', 'W', '(1 / I)', 'Math.fround(R + R)', 'Math.fround(R * R)', 'Math.fround(R / (I & 255))', 'Math.fround(I)'],
  B: ['(R < 0.1)', '(R <= -1e-50)', '(1e39 > R)', '(I < 2.5)', '(I !== Q)', '(I < Infinity)', '(!I)', '(R === I)'],
};
const DOUBLE_STATEMENTS = [
  'a += I;',
  'b *= I;',
  'c++;',
  'c -= I & 3;',
  'a = -a;',
  'b %= I;',
  'r = Math.fround(r + R);',
];

const LEAVES = {
  I: [
    'a',
    'b',
    'c',
    'i',
    'a',
    'b',
    'c',
    'u',
    'v',
    '0',
    '1',
    '(-1)',
    '5',
    '31',
    '1e3',
    '16777217',
    '2147483647',
    '4294967295',
  ],
  Q: ['(a / b)', '(c / i)', 'q'],
  W: ['(Math.floor(b / c) + 0)', 'a'],
  R: ['r', 's', 't'],
  V: ['Math.floor(r)', 'Math.round(s)'],
  B: ['p', '(i < 12)', '(a > b)', 'true'],
  L: ['m', 'n', '3n', '(-9n)'],
  U: ['k.u64(m)', '0xffffffffffffffffn'],
  O: ['thing', 'FEW[1]', 'new Base(a, r)'],
  N: ['maybe', 'null', 'thing'],
  M: ['count', 'undefined', 'b'],
};

// S is a statement, and J one that may also leave a loop.
const SIMPLE = [
  'a = I;',
  'b = I;',
  'c = I;',
  'a ^= I;',
  'b >>>= I;',
  'c = (c + 1) | 0;',
  'r = R;',
  's = R;',
  't = R;',
  'p = B;',
  'm = L;',
  'n = L;',
  'q = (I + i) / I;',
  '[a, b] = [b, I];',
  '[r, s] = [R, r];',
  'list[I & 3] = I;',
  'bytes[I & 7] = R;',
  'pair.low = I;',
  'pair = { low: I, high: R };',
  'B && (a = I, r = R);',
  'B ? (b = I) : (m = L);',
  'p ||= B;',
  'tick();',
  'thing = O;',
  'maybe = N;',
  'maybe ??= O;',
  'count = M;',
  'if (maybe) a = maybe.score(I);',
  'own.both = I;',
  'own = new Derived(own.both, R, I);',
];

/** What lies around the function, which names it from outside. */
const SURROUNDINGS = `
class Base {
  kind = 'base';
  constructor(low, high) { this.low = low; this.high = high; }
  static of(low) { return new this(low, 0.5, 7); }
  get both() { return this.low ^ 5; }
  set both(value) { this.low = value >> 1; }
  score(by) { return (this.low + by) | 0; }
  with(low) { return new Base(low, this.high); }
}
class Derived extends Base {
  kind = 'derived';
  #secret;
  constructor(low, high, extra) { super(low, high); this.extra = extra; this.#secret = extra & 15; }
  get both() { return super.both >> this.#secret; }
  set both(value) { this.#secret = value & 7; }
  score(by) { return super.score(by) ^ this.extra; }
}
const PRIMES = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29], ROWS = [[1, 2, 3], [], [-4]], SETTINGS = { fallback: -3 };
const BYTES = Uint8Array.from({ length: 64 }, (_, at) => at * 37);
const FEW = [new Base(1, 0.25), new Derived(-2, 1.5, 9), new Base(3, -8.5), Derived.of(4)];
const MANY = Array.from({ length: 32 }, (_, at) => (at % 3 ? new Base(at * at, at + 0.5) : new Derived(1 - at, 0.75, at)));
const salted = ((salt) => (x) => x ^ salt)(0x5bd1);
const above = (object, limit) => { if (object.low > limit) return object; return limit & 1 ? null : undefined; };
function fold(x, depth) { return depth === 0 ? x : x & 1 ? fold(x >> 1, depth - 1) ^ depth : fold(~x, depth - 1); }`;

class Writer {
  #random;
  #loops = [];
  #names = 0;

  #forms = FORMS;
  #statements = SIMPLE;

  constructor(random, inDoubles) {
    this.#random = random;
    if (!inDoubles) return;
    const unguarded = (form) => form.replace(' + 0)', ')').replace('(I || 1)', 'I').replace('(I + i)', 'I');
    const formsOf = (kind) => [...FORMS[kind].map(unguarded), ...(DOUBLE_FORMS[kind] ?? [])];
    this.#forms = Object.fromEntries(Object.keys(FORMS).map((kind) => [kind, formsOf(kind)]));
    this.#statements = [...SIMPLE, ...DOUBLE_STATEMENTS];
  }

  #pick(options) {
    return options[Math.floor(this.#random() * options.length)];
  }

  fill(form, depth) {
    return form.replace(/\b[IQWRVBLUONM]\b/g, (kind) => {
      const isLeaf = depth === 0 || this.#random() < 0.2;
      return isLeaf ? this.#pick(LEAVES[kind]) : this.fill(this.#pick(this.#forms[kind]), depth - 1);
    });
  }

  block(depth, length = 1 + Math.floor(this.#random() * 3)) {
    return Array.from({ length }, () => this.#statement(depth)).join('\n');
  }

  #loop(depth) {
    const name = `j${this.#names++}`;
    const count = this.fill('(I & 3)', 1);
    this.#loops.push(`${name}s`);
    const body = `c ^= ${name};\n${this.block(depth - 1)}`;
    this.#loops.pop();
    return this.#pick([
      `${name}s: for (let ${name} = 0; ${name} <= ${count}; ${name}++) {\n${body}\n}`,
      `var ${name} = ${count};\n${name}s: while (${name}-- > 0) {\n${body}\n}`,
      `var ${name} = 0;\n${name}s: do {\n${body}\n} while (++${name} < ${count});`,
      `${name}s: for (const ${name} of [a, 2]) {\n${body}\n}`,
    ]);
  }

  #statement(depth) {
    const roll = this.#random();
    const condition = this.fill('B', 2);
    if (roll < 0.12 && this.#loops.length > 0) {
      return `if (${condition}) ${this.#pick(['break', 'continue'])} ${this.#pick([...this.#loops, ''])};`;
    }
    if (roll < 0.6 || depth === 0) return this.fill(this.#pick(this.#statements), 3);
    if (roll < 0.62) return `if (${condition} && i % 5 === 0) return;`;
    if (roll < 0.76) return `if (${condition}) {\n${this.block(depth - 1)}\n} else {\n${this.block(depth - 1)}\n}`;
    if (roll < 0.94) return this.#loop(depth);
    const arms = ['case 0', 'default', 'case 2'].map(
      (label) => `${label}:\n${this.block(depth - 1, 1)}${this.#pick(['', 'break;'])}`,
    );
    return `switch (${this.fill('I & 3', 1)}) {\n${arms.join('\n')}\n}`;
  }
}

/** The source of a function that returns a kernel's body, which needs `k.clamp` and `k.watched`. Its scalar `u` is positive. */
export function randomFunction(random, inDoubles) {
  const writer = new Writer(random, inDoubles);
  const results = (array, forms) =>
    forms.map((form, at) => `${array}[i * ${RESULTS} + ${at}] = ${writer.fill(form, 2)};`).join('\n');
  return `${SURROUNDINGS}
return (k, u, v, ints, reals, bigs, intResults, realResults, bigResults) => {
const i = k.globalId.x;
const round = (value) => ${inDoubles ? 'value' : 'Math.fround(value)'};
let a = ints[i], b = ints[31 - i], c = 0, q = a / 4, p = false, m = bigs[i], n = 1n;
let r = reals[i], s = reals[31 - i], t = reals[i >> 1], pair = { low: b, high: s };
let thing = FEW[0], maybe = null, count, own = new Base(b, t);
const list = [a, 1, b, -5], bytes = k.array(k.u8, 8);
const mix = (x, y) => { if (x < y) return x; return (x ^ y) >>> 3; };
const tick = () => { c = (c * 3 + i) | 0; };
${writer.block(3, 6)}
${results('intResults', ['a', 'b', 'c', '+p ^ thing.both ^ (maybe?.both ?? 3) ^ (count ?? 9) ^ own.both', 'list[i & 3] ^ bytes[i & 7] ^ pair.low', 'W', 'R', 'I'])}
${results('realResults', ['r', 's', 't', 'pair.high', 'R', 'I', 'W'])}
${results('bigResults', ['m', 'n', 'L', 'U'])}
}`;
}

/** Inputs for those functions, with many values at the edges. */
export function randomInputs(random, realArray) {
  const draw = (edges, other) =>
    Array.from({ length: INPUTS }, () => (random() < 0.4 ? edges[Math.floor(random() * edges.length)] : other()));
  const scaled = (bits) => (random() - 0.5) * 2 ** Math.ceil(random() * bits);
  return [
    1 + Math.floor(Math.abs(scaled(12))),
    draw([0, -1, 2 ** 31 - 1, -(2 ** 31)], () => scaled(16) | 0)[0],
    Int32Array.from(draw([0, 1, -1, 2, 2 ** 31 - 1, -(2 ** 31)], () => scaled(32))),
    realArray.from(draw([0, -0, 0.5, -2.5, 1e-40, 2 ** 31, 1e30, NaN, Infinity], () => scaled(40))),
    BigInt64Array.from(draw([0n, -1n, 2n ** 63n - 1n, -(2n ** 63n)], () => BigInt(Math.round(scaled(64))))),
  ];
}
