/** Copies a loop's iterations, and tests ahead of time whether they will run. */

import { Builder } from '../../../ir/builder.js';
import type { Block, Edge, Func, Instruction, Value } from '../../../ir/ir.js';
import { copyIteration } from '../../../ir/loop-form.js';
import type { CountedLoop, Exit } from './unroll-plan.js';

function staysAt(builder: Builder, { staying }: Exit, condition: Value): Value {
  return staying === 0 ? condition : builder.op('not', condition);
}

/** Follows a loop's counters through its coming iterations, from a block with the parameters of its header. */
export class Lookahead {
  readonly #builder: Builder;
  readonly #steps: CountedLoop['steps'];
  #values: Map<Value, Value>;

  constructor(builder: Builder, { loop, steps }: CountedLoop) {
    this.#builder = builder;
    this.#steps = steps;
    const state = builder.block.parameters;
    this.#values = new Map(loop.header.parameters.map((parameter, index) => [parameter, state[index]]));
  }

  /** What a counter, an invariant or the result of a slice that has been run is in this iteration. */
  of(value: Value): Value {
    return this.#values.get(value) ?? value;
  }

  run(slice: readonly Instruction[]): void {
    for (const instruction of slice) this.#values.set(instruction, this.#compute(instruction));
  }

  advance(): void {
    this.#values = new Map([...this.#steps].map(([counter, step]) => [counter, this.#compute(step)]));
  }

  #compute(instruction: Instruction): Value {
    const inputs = instruction.operands.map((operand) => this.of(operand));
    return this.#builder.emitLike(instruction, inputs);
  }
}

/** Whether the next `count` iterations take none of the exits that the counters decide. */
export function willStay(builder: Builder, counted: CountedLoop, count: number): Value {
  const ahead = new Lookahead(builder, counted);
  const tests: Value[] = [];
  for (let iteration = 0; iteration < count; iteration++) {
    for (const exit of counted.exits) {
      const { block, slice, approach } = exit;
      if (!slice || (approach && iteration > 0)) continue;
      ahead.run(slice);
      tests.push(staysAt(builder, exit, ahead.of(block.terminator.operands[0])));
      if (!approach || count === 1) continue;
      const room = builder.op('sub', ahead.of(approach.upper), ahead.of(approach.lower));
      tests.push(builder.op('ult', approach.step * BigInt(count - 1), room));
    }
    ahead.advance();
  }
  return tests.reduce((a, b) => builder.op('and', a, b));
}

/**
 * Copies one iteration without the exits that `willStay` has tested, and gives its first block. With `deferred`, the
 * copy takes no exit, and adds to that list the conditions under which it should have stayed.
 */
export function copyWithoutTests(func: Func, { loop, exits }: CountedLoop, next: Block, deferred?: Value[]): Block {
  const copies = copyIteration(func, loop, next);
  const start = copies.get(loop.header)!;
  for (const exit of exits) {
    const builder = new Builder(func, copies.get(exit.block)!);
    const { operands, edges } = builder.block.terminator;
    if (!exit.slice) deferred?.push(staysAt(builder, exit, operands[0]));
    if (exit.slice || deferred) builder.jump(edges[exit.staying].target, edges[exit.staying].args);
    else edges[1 - exit.staying] = { target: loop.header, args: [...start.parameters] };
  }
  return start;
}

/** An edge that passes on the parameters of `source`. */
export const onTo = (target: Block, source: Block): Edge => ({ target, args: [...source.parameters] });
