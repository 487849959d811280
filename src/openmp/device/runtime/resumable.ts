/** Turns a function into one that a loop runs in steps, so that a barrier can stand between them whatever each thread does. */
import { findDistantUses, findLiveBlocks } from '../../../ir/analysis/liveness.js';
import { Builder } from '../../../ir/builder.js';
import { expandInstructions, mapUses, prepend } from '../../../ir/edit.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import {
  type Block,
  Constant,
  type Definition,
  type Func,
  Instruction,
  isDefinition,
  type Value,
} from '../../../ir/ir.js';
import { COSTLY } from '../../../ir/operations.js';
import type { Type } from '../../../ir/types.js';
import { loadScalar, storeScalar } from '../../../spirv/translate/access.js';

/** What a step gives once the function has returned. */
export const FINISHED = 0;
const MOST_RECOMPUTED = 24;

/**
 * Builds a value again from the function's parameters, its allocas and ids alone, or gives undefined. That keeps what the
 * optimiser knows of it: its address space, and how it differs between threads.
 */
export function recompute(builder: Builder, value: Value, mostCost = MOST_RECOMPUTED): Value | undefined {
  let budget = mostCost;
  const spend = (cost: number) => {
    budget -= cost;
    return budget > 0;
  };
  const isFixed = (each: Value) =>
    !isDefinition(each) ||
    (each.block === builder.func.entry && (!(each instanceof Instruction) || each.op === 'alloca'));
  const isPossible = (each: Value): boolean =>
    isFixed(each) ||
    (each instanceof Instruction &&
      each.effect === 'pure' &&
      spend(COSTLY.has(each.op) ? MOST_RECOMPUTED : 1) &&
      each.operands.every(isPossible));
  const build = (each: Value): Value =>
    isFixed(each) ? each : builder.emitLike(each as Instruction, (each as Instruction).operands.map(build));
  return isPossible(value) ? build(value) : undefined;
}

export function returnUnless(builder: Builder, condition: Value): void {
  const [idle, active] = [builder.func.addBlock(), builder.func.addBlock()];
  builder.branch(condition, active, idle);
  builder.block = idle;
  builder.return();
  builder.block = active;
}

/** Memory cannot hold a bool. */
export function storeValue(builder: Builder, pointer: Value, value: Value): void {
  storeScalar(builder, { pointer, alignment: 8 }, value);
}

export function loadValue(builder: Builder, type: Type, pointer: Value): Value {
  return loadScalar(builder, type, { pointer, alignment: 8 });
}

/** A step may start far from where a value was defined, so each that lives across a pause goes through a variable. */
function saveLiveValues(func: Func, resumes: ReadonlySet<Block>): void {
  const graph = new FlowGraph(func);
  const slots = new Map<Definition, Value | undefined>();
  const probe = new Builder(func, func.addBlock());
  for (const [value, users] of findDistantUses(graph.order)) {
    const live = value.block === func.entry ? [] : [...findLiveBlocks(graph, users, (block) => block === value.block)];
    if (live.some((block) => resumes.has(block)))
      slots.set(value, recompute(probe, value) ? undefined : probe.alloca(8, 8));
  }
  func.blocks.pop();
  // Rebuilding reads the operands that values had, so no use is changed until all is built.
  const changes = graph.order.slice(1).map((block) => {
    const { instructions, parameters } = block;
    const builder = new Builder(func, block);
    const restored = new Map<Value, Value>();
    const before: Instruction[] = [];
    mapUses(block, (value) => {
      if (!isDefinition(value) || value.block === block || !slots.has(value) || restored.has(value)) return value;
      const slot = slots.get(value);
      block.instructions = before;
      restored.set(value, slot ? loadValue(builder, value.type, slot) : recompute(builder, value)!);
      block.instructions = instructions;
      return value;
    });
    block.instructions = [...before, ...instructions];
    for (const value of [...parameters, ...instructions]) {
      const slot = slots.get(value);
      if (slot) storeValue(builder, slot, value);
    }
    return () => mapUses(block, (value) => restored.get(value) ?? value);
  });
  for (const change of changes) change();
}

/**
 * `pause` sees each instruction. To end a step in its place, it gives the number, other than `FINISHED`, that the step is
 * to give. `drive` builds the function's new body, and calls `step` once, where the old body is to go on.
 * After `restart`, which it must call before the first step, that is from its beginning.
 */
export function makeResumable(
  func: Func,
  pause: (instruction: Instruction, builder: Builder) => number | undefined,
  drive: (builder: Builder, step: () => Value, restart: () => void) => void,
): void {
  prepend(func, () => {});
  const [start] = func.entry.successors;
  const pauses: { block: Block; resume: Block; signal: number }[] = [];
  expandInstructions(func, (instruction, builder) => {
    const signal = pause(instruction, builder);
    if (signal === undefined) return undefined;
    const resume = func.addBlock();
    pauses.push({ block: builder.block, resume, signal });
    builder.jump(resume);
    builder.block = resume;
    return null;
  });
  saveLiveValues(func, new Set(pauses.map(({ resume }) => resume)));

  const ends = func.blocks.filter(({ successors }) => successors.length === 0);
  const builder = new Builder(func);
  const place = builder.alloca(4, 4);
  const paused = func.addBlock();
  const stop = (block: Block, next: number, signal: number) => {
    const ending = new Builder(func, block);
    ending.store(place, new Constant('i32', next));
    ending.jump(paused, [new Constant('i32', signal)]);
  };
  for (const block of ends) stop(block, 0, FINISHED);
  for (const [at, { block, signal }] of pauses.entries()) stop(block, at + 1, signal);

  const step = () => {
    const targets = [start, ...pauses.map(({ resume }) => resume)];
    const number = builder.load('i32', place);
    const search = (from: number, to: number): Block => {
      if (to - from === 1) return targets[from];
      const [middle, test] = [(from + to) >> 1, new Builder(func, func.addBlock())];
      test.branch(test.op('ult', number, middle), search(from, middle), search(middle, to));
      return test.block;
    };
    builder.jump(search(0, targets.length));
    builder.block = paused;
    return paused.addParameter('i32');
  };
  drive(builder, step, () => builder.store(place, new Constant('i32', 0)));
  builder.return();
}
