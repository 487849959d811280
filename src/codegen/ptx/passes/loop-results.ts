import { forEachUseList, splitEdge } from '../../../ir/edit.js';
import { type Block, type Edge, type Func, Instruction, Parameter, type Value } from '../../../ir/ir.js';
import type { Loop } from '../../../ir/loops.js';

/** The edge that leaves a loop, if there is only one and it is at the end of an iteration. */
export function onlyExitOf({ blocks, latches }: Loop): Edge | undefined {
  const exits = [...blocks].flatMap(({ terminator }) => terminator.edges.filter(({ target }) => !blocks.has(target)));
  const isAtEnd = exits.length === 1 && latches.length === 1 && latches[0].terminator.edges.includes(exits[0]);
  return isAtEnd ? exits[0] : undefined;
}

interface Landing {
  exit: Edge;
  /** By the loop's value. */
  parameters: Map<Value, Value>;
}

function resultAt({ exit, parameters }: Landing, value: Value): Value {
  if (!parameters.has(value)) {
    parameters.set(value, exit.target.addParameter(value.type));
    exit.args.push(value);
  }
  return parameters.get(value)!;
}

/**
 * Makes the only exit of each loop that has one pass on every value that is used after the loop, to a new block. A copy
 * of the loop can then leave for that block too. No loop may hold another.
 */
export function passResultsOut(func: Func, loops: readonly Loop[]): void {
  const landings = new Map<Block, Landing>();
  for (const loop of loops) {
    const exit = onlyExitOf(loop);
    if (!exit) continue;
    splitEdge(func, exit);
    const landing = { exit, parameters: new Map() };
    for (const block of loop.blocks) landings.set(block, landing);
  }
  for (const user of func.blocks) {
    forEachUseList(user, (values) => {
      for (const [index, value] of values.entries()) {
        const landing =
          value instanceof Instruction || value instanceof Parameter ? landings.get(value.block) : undefined;
        if (landing && landing !== landings.get(user)) values[index] = resultAt(landing, value);
      }
    });
  }
}
