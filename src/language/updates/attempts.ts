/**
 * Serves the updates that no function of the old value can express: those that read memory on the way, read the element
 * in several branches, or choose between stores. The work-item makes an attempt with the code as it stands, and stores
 * the result only if the element still holds what it read. Otherwise it starts again, so an attempt must write nothing else.
 */
import { addSources } from '../../ir/analysis/slices.js';
import { waitAfterFailure } from '../../ir/atomics.js';
import { Builder } from '../../ir/builder.js';
import { expandInstructions } from '../../ir/edit.js';
import type { FlowGraph } from '../../ir/flow-graph.js';
import { type Block, Constant, Func, Instruction, type Value } from '../../ir/ir.js';
import type { LoopForest } from '../../ir/loops.js';
import { bitsOf, bytesOf, integerOfBits, type Type } from '../../ir/types.js';
import { emitUpdate } from '../../ir/updates.js';
import { isFaultBlock } from '../barriers/control-flow.js';

export interface Attempt {
  /** It starts just before this instruction, or at the end of this block. */
  start: Instruction | Block;
  /** The loads of the element that decide what is stored, or whether anything is. */
  loads: Instruction[];
  store: Instruction;
}

const isRepeatable = ({ effect }: Instruction) => effect === 'pure' || effect === 'read';

/** The blocks on the ways from the end of `head` to the store. Undefined unless all that they do can be done again. */
function repeatableBlocks(graph: FlowGraph, head: Block, store: Instruction): Set<Block> | undefined {
  const { block: last } = store;
  if (last === head) return new Set();
  if (!last.instructions.slice(0, last.instructions.indexOf(store)).every(isRepeatable)) return undefined;
  const blocks = new Set([last]);
  for (const block of blocks) {
    for (const { source } of graph.incoming(block)) {
      if (source === head || (source !== last && blocks.has(source))) continue;
      if (!source.instructions.every(isRepeatable)) return undefined;
      blocks.add(source);
    }
  }
  return blocks;
}

/** `candidates` are loads of the same element. The attempt reaches back to as many of them as it can. */
export function attemptOf(
  graph: FlowGraph,
  loops: LoopForest,
  store: Instruction,
  candidates: readonly Instruction[],
): Attempt | undefined {
  const endOf = ({ instructions }: Block) =>
    instructions.includes(store) ? instructions.indexOf(store) : instructions.length;
  const reached: Instruction[] = [];
  let [head, inside] = [store.block, new Set<Block>()];
  for (const load of candidates) {
    let above = graph.commonDominator(head, load.block);
    while (loops.loopOf(above)?.blocks.has(store.block) === false) above = graph.immediateDominator(above)!;
    const blocks = above === head ? inside : repeatableBlocks(graph, above, store);
    if (!blocks || (above !== load.block && !blocks.has(load.block))) continue;
    const from = above === load.block ? above.instructions.indexOf(load) : Infinity;
    if (!above.instructions.slice(from, endOf(above)).every(isRepeatable)) continue;
    [head, inside] = [above, blocks];
    reached.push(load);
  }
  const ways = [head, ...inside].filter((block) => block !== store.block && !block.successors.some(isFaultBlock));
  const deciders = new Set([store.operands[1], ...ways.flatMap(({ terminator }) => terminator.operands)]);
  addSources(
    deciders,
    graph,
    (value) => inside.has(value.block) || (value.block === head && value instanceof Instruction),
  );
  const loads = reached.filter((load) => deciders.has(load));
  if (loads.length === 0) return undefined;
  return { start: head.instructions.find((each) => loads.includes(each)) ?? head, loads, store };
}

/** Attempts that share a load must start at one place, or one of them would go on giving the other its stale value. */
export function alignStarts(graph: FlowGraph, attempts: readonly Attempt[]): void {
  const placeOf = ({ start }: Attempt) =>
    start instanceof Instruction
      ? [graph.position(start.block), start.block.instructions.indexOf(start)]
      : [graph.position(start), start.instructions.length];
  const users = new Map<Instruction, Attempt[]>();
  for (const attempt of attempts) {
    for (const load of attempt.loads) if (!users.get(load)?.push(attempt)) users.set(load, [attempt]);
  }
  const earliestFirst = attempts.toSorted((a, b) => placeOf(a)[0] - placeOf(b)[0] || placeOf(a)[1] - placeOf(b)[1]);
  for (const first of earliestFirst) {
    const loads = new Set(first.loads);
    for (const load of loads) {
      for (const other of users.get(load)!.splice(0)) {
        other.start = first.start;
        for (const each of other.loads) loads.add(each);
      }
    }
  }
}

function areSameBits(builder: Builder, a: Value, b: Value): Value {
  const type = integerOfBits(bitsOf(a.type));
  return builder.op('eq', builder.reinterpret(a, type), builder.reinterpret(b, type));
}

/** The change function of a compare-and-exchange. */
function exchangeOf(type: Type): Func {
  const builder = new Builder(new Func('change', type));
  const [old, seen, value] = [0, 1, 2].map(() => builder.block.addParameter(type));
  builder.return(builder.op('select', areSameBits(builder, old, seen), value, old));
  return builder.func;
}

/** Where an attempt has read the element, if it has yet, and what it saw there. */
class Reading {
  readonly type: Type;
  private readonly isMade: Value;
  private readonly address: Value;
  private readonly value: Value;

  constructor(builder: Builder, type: Type) {
    this.type = type;
    this.isMade = builder.alloca(4, 4);
    this.address = builder.alloca(8, 8);
    this.value = builder.alloca(bytesOf(type), bytesOf(type));
    this.set(builder, new Constant('i64', 0), new Constant(type, 0), false);
  }

  set(builder: Builder, address: Value, value: Value, isMade = true): void {
    builder.store(this.isMade, new Constant('i32', Number(isMade)));
    builder.store(this.address, address);
    builder.store(this.value, value);
  }

  isAt(builder: Builder, address: Value): Value {
    const isMade = builder.op('ne', builder.load('i32', this.isMade), 0);
    return builder.op('and', isMade, builder.op('eq', builder.load('i64', this.address), address));
  }

  seen(builder: Builder): Value {
    return builder.load(this.type, this.value);
  }
}

/** Puts an empty block in before the instruction at a position, and gives that block. */
function splitAt(func: Func, block: Block, position: number): Block {
  const [empty, rest] = [func.addBlock(), func.addBlock()];
  rest.instructions = block.instructions.splice(position);
  rest.terminator = block.terminator;
  for (const instruction of rest.instructions) instruction.block = rest;
  new Builder(func, block).jump(empty);
  new Builder(func, empty).jump(rest);
  return empty;
}

export class Attempts {
  private readonly func: Func;
  private readonly attempts: readonly Attempt[];
  private readonly entrances = new Map<Instruction | Block, Block>();

  /** It only marks where each starts, so that the function's other updates can be made meanwhile. */
  constructor(func: Func, attempts: readonly Attempt[]) {
    this.func = func;
    this.attempts = attempts;
    const starts = [...new Set(attempts.map(({ start }) => start))];
    for (const start of starts) {
      if (!(start instanceof Instruction)) this.entrances.set(start, splitAt(func, start, start.instructions.length));
    }
    for (const start of starts) {
      if (start instanceof Instruction)
        this.entrances.set(start, splitAt(func, start.block, start.block.instructions.indexOf(start)));
    }
  }

  /** Gives the change functions. An update that becomes a plain store gives what was seen, so its loop then folds away. */
  closeLoops(): Func[] {
    const { func } = this;
    if (this.attempts.length === 0) return [];
    const headers = new Map([...this.entrances].map(([start, entrance]) => [start, this.addHeader(entrance)]));
    const readings = new Map<Instruction, Reading[]>();
    const stores = new Map<Instruction, { header: Block; reading: Reading }>();
    for (const { start, loads, store } of this.attempts) {
      const header = headers.get(start)!;
      const reading = new Reading(new Builder(func, header), loads[0].type);
      for (const load of loads) readings.set(load, [...(readings.get(load) ?? []), reading]);
      stores.set(store, { header, reading });
    }

    const changes: Func[] = [];
    expandInstructions(func, (access, builder) => {
      if (readings.has(access)) return readOnce(builder, access, readings.get(access)!);
      if (!stores.has(access)) return undefined;
      const { header, reading } = stores.get(access)!;
      changes.push(storeOrRetry(builder, access, reading, header));
      return null;
    });
    return changes;
  }

  /** Its parameter counts the failures. */
  private addHeader(entrance: Block): Block {
    const header = this.func.addBlock();
    header.addParameter('i32');
    header.terminator = entrance.terminator;
    new Builder(this.func, entrance).jump(header, [new Constant('i32', 0)]);
    return header;
  }
}

/** All the loads of the element in one attempt give what the first did, since only one value can be compared. */
function readOnce(builder: Builder, load: Instruction, readings: readonly Reading[]): Value {
  const address = builder.op('pointerToInt', load.operands[0]);
  const value = readings.reduce(
    (fresh, reading) => builder.op('select', reading.isAt(builder, address), reading.seen(builder), fresh),
    builder.emitLike(load, load.operands),
  );
  for (const reading of readings) reading.set(builder, address, value);
  return value;
}

function storeOrRetry(builder: Builder, store: Instruction, reading: Reading, header: Block): Func {
  const [pointer, value] = store.operands;
  const [seen, change] = [reading.seen(builder), exchangeOf(reading.type)];
  const isStale = builder.op('not', reading.isAt(builder, builder.op('pointerToInt', pointer)));
  const old = emitUpdate(builder, { pointer, seen, value, isStale, change, inputs: [seen, value] }, store);
  const [again, after] = [builder.func.addBlock(), builder.func.addBlock()];
  builder.branch(areSameBits(builder, old, seen), after, again);
  builder.block = again;
  const isLocal = pointer.type === 'local*';
  const failures = isLocal ? header.parameters[0] : waitAfterFailure(builder, header.parameters[0]);
  // Without it, a GPU could serve the next attempt's plain loads from a cache that still has the old value.
  builder.opWith('fence', { scope: isLocal ? 'group' : 'device' });
  builder.jump(header, [failures]);
  builder.block = after;
  return change;
}
