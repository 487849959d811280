import { Builder } from './builder.js';
import { Block, type Edge, type Func, Instruction, type Value } from './ir.js';

/** Visits each list of values that a block uses: operands, and the arguments of its edges. The lists may be changed. */
export function forEachUseList(block: Block, visit: (values: Value[]) => void): void {
  for (const instruction of block.instructions) visit(instruction.operands);
  visit(block.terminator.operands);
  for (const edge of block.terminator.edges) visit(edge.args);
}

/** Follows a chain of replacements to its end. */
export function resolve(value: Value, replacements: ReadonlyMap<Value, Value>): Value {
  let current = value;
  for (let next = replacements.get(current); next !== undefined; next = replacements.get(current)) current = next;
  return current;
}

export function replaceUses(func: Func, replacements: ReadonlyMap<Value, Value>): void {
  if (replacements.size === 0) return;
  for (const block of func.blocks) {
    forEachUseList(block, (values) => {
      for (let index = 0; index < values.length; index++) values[index] = resolve(values[index], replacements);
    });
  }
}

/**
 * Offers each instruction to `expand`, with a builder in its place. To replace the instruction, `expand` returns a value,
 * or `null` where there is no result; `undefined` keeps it, after anything that was built. The builder may add control
 * flow. What it builds is not offered again.
 */
export function expandInstructions(
  func: Func,
  expand: (instruction: Instruction, builder: Builder) => Value | null | undefined,
): void {
  const replacements = new Map<Value, Value>();
  for (const block of [...func.blocks]) {
    const { instructions, terminator } = block;
    const builder = new Builder(func, block);
    block.instructions = [];
    for (const instruction of instructions) {
      instruction.operands = instruction.operands.map((operand) => resolve(operand, replacements));
      const replacement = expand(instruction, builder);
      if (replacement === undefined) {
        instruction.block = builder.block;
        builder.block.instructions.push(instruction);
      } else if (replacement !== null) {
        replacements.set(instruction, replacement);
      }
    }
    builder.block.terminator = terminator;
  }
  replaceUses(func, replacements);
}

/** Puts an empty block on an edge. The new block passes the arguments on. */
export function splitEdge(func: Func, edge: Edge): Block {
  const middle = func.addBlock();
  middle.terminator = { kind: 'jump', operands: [], edges: [{ target: edge.target, args: edge.args }] };
  edge.target = middle;
  edge.args = [];
  return middle;
}

/**
 * Copies blocks to the end of `func`. `values` gains each copied value, and may hold replacements for values from
 * outside. Edges that leave the copied blocks keep their targets.
 */
export function cloneBlocks(func: Func, blocks: readonly Block[], values: Map<Value, Value>): Map<Block, Block> {
  const copies = new Map<Block, Block>();
  for (const block of blocks) {
    const copy = new Block();
    copies.set(block, copy);
    for (const parameter of block.parameters) {
      const copied = copy.addParameter(parameter.type);
      copied.range = parameter.range;
      values.set(parameter, copied);
    }
    for (const original of block.instructions) {
      const copied = new Instruction(original.op, original.type, [...original.operands], original.attributes, copy);
      copy.instructions.push(copied);
      values.set(original, copied);
    }
  }
  for (const [{ terminator }, copy] of copies) {
    const edges = terminator.edges.map(({ target, args }) => ({
      target: copies.get(target) ?? target,
      args: [...args],
    }));
    copy.terminator = { kind: terminator.kind, operands: [...terminator.operands], edges };
    forEachUseList(copy, (list) => {
      for (let index = 0; index < list.length; index++) list[index] = values.get(list[index]) ?? list[index];
    });
    func.blocks.push(copy);
  }
  return copies;
}
