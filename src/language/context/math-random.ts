/**
 * `Math.random`. Each work-item has a generator xoshiro128++, of Blackman and Vigna, in private memory that ends up in
 * registers. Its first state is the block of Philox whose key is the launch's seed and whose counter is the global id.
 */
import { Builder } from '../../ir/builder.js';
import type { Value } from '../../ir/ir.js';
import { entryOf } from '../assignments.js';
import type { Flow } from '../flow.js';
import { real, type Val } from '../values.js';
import { halvesOf, philoxBlock, REAL_BITS } from './random.js';

const WORD_BYTES = 4;
/** A double takes this many bits of each of two words. */
export const [HIGH_BITS, LOW_BITS] = [27, 26];

const states = new WeakMap<Flow, Value[]>();

/** Seeds the generator ahead of the body, wherever that first draws, and gives the places of its words. */
function seedGenerator(flow: Flow): Value[] {
  const { func } = flow;
  const state = flow.alloca(4 * WORD_BYTES, WORD_BYTES);
  const [body] = func.entry.successors;
  const builder = new Builder(func, func.addBlock());
  new Builder(func).jump(builder.block);
  const [x, y, z] = [0, 1, 2].map((axis) => halvesOf(builder, builder.builtin('globalId', axis)));
  const seed = halvesOf(builder, flow.parameter({ role: 'seed' }, 'i64'));
  const key = [builder.op('xor', seed[0], y[1]), builder.op('xor', seed[1], z[1])];
  const places = philoxBlock(builder, key, [...x, y[0], z[0]]).map((word, at) => {
    const place = builder.op('offset', state, at * WORD_BYTES);
    builder.store(place, word);
    return place;
  });
  builder.jump(body);
  return places;
}

function rotate(flow: Flow, word: Value, count: number): Value {
  return flow.op('or', flow.op('shl', word, count), flow.op('lshr', word, 32 - count));
}

/** Gives the next word, and moves `state` on. */
function draw(flow: Flow, state: Value[]): Value {
  const [a, b, c, d] = state;
  const [e, f] = [flow.op('xor', c, a), flow.op('xor', d, b)];
  state.splice(
    0,
    4,
    flow.op('xor', a, f),
    flow.op('xor', b, e),
    flow.op('xor', e, flow.op('shl', b, 9)),
    rotate(flow, f, 11),
  );
  return flow.op('add', rotate(flow, flow.op('add', a, d), 7), a);
}

/** With f32 reals it is the same number, cut to as many bits as they hold. */
export function mathRandom(flow: Flow): Val {
  const places = entryOf(states, flow, () => seedGenerator(flow));
  const state = places.map((place) => flow.load('i32', place));
  const [high, low] = [draw(flow, state), draw(flow, state)];
  for (const [at, place] of places.entries()) flow.store(place, state[at]);
  const part = (word: Value, bits: number, scale: number): Value =>
    flow.float('fmul', flow.convert('signedToFloat', flow.op('lshr', word, 32 - bits), flow.real), 2 ** -scale);
  if (flow.real === 'f32') return real(part(high, REAL_BITS, REAL_BITS));
  return real(flow.float('fadd', part(high, HIGH_BITS, HIGH_BITS), part(low, LOW_BITS, HIGH_BITS + LOW_BITS)));
}
