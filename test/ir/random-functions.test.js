// Optimises random integer functions, and compares them with their originals on the interpreter. These reach rules
// that clang's output never does, because clang has applied them already. OFFLANE_RANDOM_FUNCTIONS sets how many.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Builder } from '../../dist/ir/builder.js';
import { cloneFunc } from '../../dist/ir/edit.js';
import { Interpreter } from '../../dist/ir/interpreter/interpreter.js';
import { Constant, Func } from '../../dist/ir/ir.js';
import { optimiseFunc } from '../../dist/ir/passes/optimise.js';
import { widenSmallIntegers } from '../../dist/ir/passes/widen.js';
import { printFunc } from '../../dist/ir/text/print.js';
import { verifyFunc } from '../../dist/ir/verify.js';
import { Random } from '../support/random-kernels/random.js';

const TYPES = ['i8', 'i16', 'i32', 'i32', 'i64', 'i64', 'i64'];
const BINARY = 'add add sub mul and or xor shl lshr ashr smin smax umin umax'.split(' ');
const EDGES = [
  0,
  0,
  1,
  1,
  2,
  3,
  4,
  8,
  16,
  24,
  31,
  32,
  33,
  63,
  127,
  255,
  65535,
  2 ** 31 - 1,
  2 ** 31,
  2 ** 32 - 1,
  2 ** 32,
  2 ** 63,
];

class FunctionWriter {
  constructor(random) {
    this.random = random;
    this.func = new Func('f', 'i64');
    this.builder = new Builder(this.func);
    this.values = ['i32', 'i32', 'i64', 'i8'].map((type) => this.func.entry.addParameter(type));
    this.memory = this.builder.alloca(16, 8);
    this.builder.store(this.memory, this.values[2]);
    this.builder.store(this.builder.op('offset', this.memory, 8), new Constant('i64', 0));
  }

  variable(type) {
    const { random, values } = this;
    return this.builder.resize(random.pick(random.chance(0.6) ? values.slice(-2) : values), type, random.chance(0.5));
  }

  operand(type) {
    const { random } = this;
    return random.chance(0.5) ? new Constant(type, random.pick(EDGES) * random.pick([1, 1, -1])) : this.variable(type);
  }

  condition() {
    const { random, builder } = this;
    const type = random.pick(TYPES);
    const operands = [this.variable(type), this.operand(type)];
    if (random.chance(0.5)) operands.reverse();
    const comparison = builder.op(random.pick(['eq', 'ne', 'slt', 'sle', 'ult', 'ule']), ...operands);
    return random.choose([
      [5, () => comparison],
      [1, () => builder.op('not', comparison)],
      [1, () => builder.op(random.pick(['and', 'or', 'xor']), comparison, this.condition())],
    ]);
  }

  /** Adds values that are seen only inside, and gives one of them. */
  nested(type, depth, ...extra) {
    const outer = this.values;
    this.values = [...outer, ...extra];
    for (let count = this.random.between(0, 3); count > 0; count--) this.step(depth + 1);
    const result = this.variable(type);
    this.values = outer;
    return result;
  }

  diamond(type, depth) {
    const { builder, func } = this;
    const [yes, no, after] = [func.addBlock(), func.addBlock(), func.addBlock()];
    builder.branch(this.condition(), yes, no);
    for (const arm of [yes, no]) {
      builder.block = arm;
      builder.jump(after, [this.nested(type, depth)]);
    }
    builder.block = after;
    return after.addParameter(type);
  }

  loop(type, depth) {
    const { builder, random } = this;
    const counter = random.pick(['i32', 'i64']);
    const trips = builder.op('and', this.operand(counter), 7);
    const step = ([index, carried]) => [
      builder.op('add', index, random.between(1, 2)),
      this.nested(type, depth, index, carried),
    ];
    const state = builder.loop(
      [new Constant(counter, 0), this.operand(type)],
      ([index]) => builder.op('slt', index, trips),
      step,
    );
    return state[random.pick([0, 1, 1])];
  }

  place() {
    const { builder, random } = this;
    const distance = random.chance(0.85) ? random.between(0, 8) : builder.op('and', this.variable('i64'), 7);
    return builder.op('offset', this.memory, distance);
  }

  step(depth) {
    const { random, builder } = this;
    const type = random.pick(TYPES);
    const divisor = () => builder.op('or', builder.op('and', this.operand(type), 126), random.pick([2, 3]));
    if (random.chance(0.1)) builder.store(this.place(), this.variable(type));
    const value = random.choose([
      [14, () => builder.op(random.pick(BINARY), this.variable(type), this.operand(type))],
      [2, () => builder.op(random.pick(['sdiv', 'udiv', 'srem', 'urem']), this.variable(type), divisor())],
      [1, () => builder.op(random.pick(['clz', 'ctz', 'popcount']), this.variable(type))],
      [3, () => builder.op('select', this.condition(), this.operand(type), this.operand(type))],
      [1, () => this.throughFloat(type)],
      [2, () => builder.load(type, this.place())],
      [depth < 3 && 3, () => this.diamond(type, depth)],
      [depth < 2 && 2, () => this.loop(type, depth)],
    ]);
    this.values.push(value);
  }

  throughFloat(type) {
    const { random, builder } = this;
    const float = builder.convert(
      random.pick(['signedToFloat', 'unsignedToFloat']),
      this.variable(random.pick(TYPES)),
      'f32',
    );
    return builder.convert(random.pick(['floatToSigned', 'floatToUnsigned']), float, type);
  }

  write() {
    const { builder } = this;
    for (let count = 0; count < 10; count++) this.step(0);
    builder.return(
      [0, 1, 2].map(() => this.variable('i64')).reduce((a, b) => builder.op('add', builder.op('mul', a, 31), b)),
    );
    return this.func;
  }
}

test('optimising never changes what a random function gives', () => {
  for (let seed = 1; seed <= Number(process.env.OFFLANE_RANDOM_FUNCTIONS ?? 500); seed++) {
    const random = new Random(seed);
    const original = new FunctionWriter(random).write();
    const optimised = cloneFunc(original);
    if (seed % 2 === 0) widenSmallIntegers(optimised);
    optimiseFunc(optimised);
    verifyFunc(optimised);
    const interpreter = new Interpreter();
    const argument = () => (random.chance(0.7) ? random.pick(EDGES) : random.bits() * 7) * random.pick([1, -1]);
    for (let trial = 0; trial < 20; trial++) {
      const args = original.parameters.map(argument);
      if (interpreter.call(optimised, args) === interpreter.call(original, args)) continue;
      assert.fail(`seed ${seed} differs for ${args}:\n${printFunc(original)}\n${printFunc(optimised)}`);
    }
  }
});
