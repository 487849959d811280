import { Builder } from './builder.js';
import type { FlowGraph } from './flow-graph.js';
import { Block, type Edge, Func, Instruction, type Parameter, type Value } from './ir.js';
import type { Type } from './types.js';

/** Visits each list of values that a block uses: operands, and the arguments of its edges. The lists may be changed. */
export function forEachUseList(block: Block, visit: (values: Value[]) => void): void {
  for (const instruction of block.instructions) visit(instruction.operands);
  visit(block.terminator.operands);
  for (const edge of block.terminator.edges) visit(edge.args);
}

/** Puts what `replace` gives in the place of each value that a block uses. */
export function mapUses(block: Block, replace: (value: Value) => Value): void {
  forEachUseList(block, (values) => {
    for (let index = 0; index < values.length; index++) values[index] = replace(values[index]);
  });
}

/** Follows a chain of replacements to its end. */
export function resolve(value: Value, replacements: ReadonlyMap<Value, Value>): Value {
  let current = value;
  for (let next = replacements.get(current); next !== undefined; next = replacements.get(current)) current = next;
  return current;
}

export function replaceUses(func: Func, replacements: ReadonlyMap<Value, Value>): void {
  if (replacements.size === 0) return;
  for (const block of func.blocks) mapUses(block, (value) => resolve(value, replacements));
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

/**
 * A quicker `expandInstructions`, for rewrites that add no control flow. `order` must put each block after its
 * dominators, and other blocks are dropped. `rewrite` sees operands that have already been replaced.
 */
export function rewriteInOrder(
  builder: Builder,
  order: Block[],
  rewrite: (instruction: Instruction) => Value | undefined,
): boolean {
  const replacements = new Map<Value, Value>();
  const replace = (values: Value[]) => {
    if (replacements.size === 0) return;
    for (let index = 0; index < values.length; index++)
      values[index] = replacements.get(values[index]) ?? values[index];
  };
  for (const block of order) {
    const { instructions, terminator } = block;
    builder.block = block;
    block.instructions = [];
    for (const instruction of instructions) {
      replace(instruction.operands);
      const replacement = rewrite(instruction);
      if (replacement) replacements.set(instruction, replacement);
      else block.instructions.push(instruction);
    }
    replace(terminator.operands);
    for (const edge of terminator.edges) replace(edge.args);
  }
  if (builder.func.blocks.length !== order.length) builder.func.blocks = [...order];
  return replacements.size > 0;
}

/** Drops the block parameters that `isDropped` picks, with their arguments. The function's own parameters stay. */
export function dropParameters(func: Func, isDropped: (parameter: Parameter) => boolean): boolean {
  const kept = new Map<Block, boolean[]>();
  for (const block of func.blocks) {
    if (block === func.entry || !block.parameters.some(isDropped)) continue;
    const keeps = block.parameters.map((parameter) => !isDropped(parameter));
    kept.set(block, keeps);
    block.parameters = block.parameters.filter((_, index) => keeps[index]);
  }
  if (kept.size === 0) return false;
  for (const block of func.blocks) {
    for (const edge of block.terminator.edges) {
      const keeps = kept.get(edge.target);
      if (keeps) edge.args = edge.args.filter((_, index) => keeps[index]);
    }
  }
  return true;
}

/** How to carry a block parameter as another type. */
export interface Retyping {
  type: Type;
  /** Converts an argument to the new type. */
  pack(builder: Builder, argument: Value): Value;
  /** Converts the new parameter back for the old one's users. */
  unpack(builder: Builder, parameter: Value): Value;
}

/** Asks `choose` about each parameter but the function's own, and says whether any was retyped. */
export function retypeParameters(
  func: Func,
  graph: FlowGraph,
  choose: (parameter: Parameter) => Retyping | undefined,
): boolean {
  const replacements = new Map<Value, Value>();
  for (const block of graph.order.slice(1)) {
    const { parameters, instructions } = block;
    const retypings = parameters.map(choose);
    if (!retypings.some(Boolean)) continue;
    const builder = new Builder(func, block);
    block.parameters = [];
    block.instructions = [];
    for (const [index, parameter] of parameters.entries()) {
      const retyping = retypings[index];
      if (retyping) replacements.set(parameter, retyping.unpack(builder, block.addParameter(retyping.type)));
      else block.parameters.push(parameter);
    }
    block.instructions = block.instructions.concat(instructions);
    for (const { source, edge } of graph.incoming(block)) {
      builder.block = source;
      edge.args = edge.args.map((arg, index) => retypings[index]?.pack(builder, arg) ?? arg);
    }
  }
  replaceUses(func, replacements);
  return replacements.size > 0;
}

/** Builds code that runs before all the rest, from a new entry block that takes the parameters and allocas. */
export function prepend(func: Func, build: (builder: Builder) => void): void {
  const [body, entry] = [func.entry, new Block()];
  entry.parameters = body.parameters.splice(0);
  entry.instructions = body.instructions.filter(({ op }) => op === 'alloca');
  body.instructions = body.instructions.filter(({ op }) => op !== 'alloca');
  for (const moved of [...entry.parameters, ...entry.instructions]) moved.block = entry;
  func.blocks.unshift(entry);
  const builder = new Builder(func);
  build(builder);
  builder.jump(body);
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
export function cloneBlocks(func: Func, blocks: Iterable<Block>, values = new Map<Value, Value>()): Map<Block, Block> {
  const copies = new Map<Block, Block>();
  for (const block of blocks) {
    const copy = new Block();
    copy.cold = block.cold;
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
    mapUses(copy, (value) => values.get(value) ?? value);
    func.blocks.push(copy);
  }
  return copies;
}

export function cloneFunc(original: Func): Func {
  const copy = new Func(original.name, original.result);
  copy.entryPoint = original.entryPoint;
  cloneBlocks(copy, original.blocks);
  return copy;
}

export function instructionsOf(blocks: Iterable<Block>): Instruction[] {
  const all: Instruction[] = [];
  for (const block of blocks) {
    for (const instruction of block.instructions) all.push(instruction);
  }
  return all;
}

/** Instructions and terminators together. */
export function sizeOf(blocks: Iterable<Block>): number {
  let size = 0;
  for (const block of blocks) size += block.instructions.length + 1;
  return size;
}

export function calleesOf(func: Func): Func[] {
  return instructionsOf(func.blocks).flatMap(({ attributes }) => attributes.callee ?? []);
}
