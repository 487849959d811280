/** Philox4x32-10, of Salmon, Moraes, Dror and Shaw. It is all integer arithmetic, so every device gives the same bits. */

import { i64 as i64Type } from '../../core/types.js';
import type { Builder } from '../../ir/builder.js';
import type { Value } from '../../ir/ir.js';
import { lowWord } from '../bigints/form.js';
import { cast } from '../elements.js';
import type { Flow } from '../flow.js';
import { fromInt32 } from '../numbers/convert.js';
import { known, real, type Val } from '../values.js';

export const ROUNDS = 10;
export const MULTIPLIERS = [0xd2511f53, 0xcd9e8d57];
export const KEY_STEPS = [0x9e3779b9, 0xbb67ae85];
/** As many bits as an f32 holds, so that kernels of either real type draw the same numbers. */
export const REAL_BITS = 24;

export function halvesOf(flow: Builder, wide: Value): [low: Value, high: Value] {
  return [flow.convert('trunc', wide, 'i32'), flow.convert('trunc', flow.op('lshr', wide, 32), 'i32')];
}

/** Takes a key of two words and a counter of four, and gives four words. */
export function philoxBlock(flow: Builder, firstKey: Value[], counter: Value[]): Value[] {
  let [key, block] = [firstKey, counter];
  for (let round = 0; round < ROUNDS; round++) {
    const [[low0, high0], [low1, high1]] = MULTIPLIERS.map((multiplier, at) => {
      return halvesOf(flow, flow.op('mul', flow.resize(block[2 * at], 'i64', false), multiplier));
    });
    const mix = (high: Value, word: Value, keyWord: Value): Value =>
      flow.op('xor', flow.op('xor', high, word), keyWord);
    block = [mix(high1, block[1], key[0]), low1, mix(high0, block[3], key[1]), low0];
    key = key.map((word, at) => flow.op('add', word, KEY_STEPS[at]));
  }
  return block;
}

/** The first word of the block whose key is `seed`, and whose counter is `counter` and then `stream`. */
function philox(flow: Flow, seed: Val, counter: Val, stream: Val = known(0)): Value {
  const split = (value: Val): Value[] => halvesOf(flow, lowWord(flow, cast(flow, i64Type, value)));
  return philoxBlock(flow, split(seed), [...split(counter), ...split(stream)])[0];
}

export function randomBits(flow: Flow, seed: Val, counter: Val, stream?: Val): Val {
  return fromInt32(flow, philox(flow, seed, counter, stream), false);
}

export function random(flow: Flow, seed: Val, counter: Val, stream?: Val): Val {
  const top = flow.op('lshr', philox(flow, seed, counter, stream), 32 - REAL_BITS);
  return real(flow.float('fmul', flow.convert('signedToFloat', top, flow.real), 2 ** -REAL_BITS));
}
