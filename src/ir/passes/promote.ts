/** Scalar replacement: private memory that is reached only at constant offsets becomes SSA values. */

import { floorToPowerOfTwo } from '../../core/numbers.js';
import { accessType } from '../analysis/accesses.js';
import type { Builder } from '../builder.js';
import { replaceUses, resolve } from '../edit.js';
import { FlowGraph } from '../flow-graph.js';
import { type Func, type Instruction, integerOf, type Value } from '../ir.js';
import { bytesOf, integerOfBits, isInteger, type Type } from '../types.js';
import { FoldingBuilder } from './simplify.js';
import { Renamer, Variable } from './variables.js';

interface Place {
  alloca: Instruction;
  offset: number;
}

/** Bytes of an alloca that every access covers wholly or not at all. */
interface Slice {
  start: number;
  variable: Variable;
}

interface Access extends Place {
  instruction: Instruction;
  type: Type;
  slices: Slice[];
}

/** Passes keep a bool in an alloca for a moment, though no front end may. */
const sizeOfType = (type: Type) => Math.max(bytesOf(type), 1);

/** Finds the places that pointers name, and the accesses to the allocas that nothing else uses. */
function findAccesses(graph: FlowGraph): { places: Map<Value, Place>; accesses: Access[]; escaped: Set<Instruction> } {
  const places = new Map<Value, Place>();
  const accesses: Access[] = [];
  const escaped = new Set<Instruction>();
  const letEscape = (value: Value) => {
    const place = places.get(value);
    if (place) escaped.add(place.alloca);
  };
  /** Says whether the instruction's use of the place is understood. */
  const follow = (instruction: Instruction, { alloca, offset }: Place): boolean => {
    const { op, operands, attributes } = instruction;
    if (op === 'offset' || op === 'spaceCast') {
      const distance = op === 'offset' ? integerOf(operands[1]) : 0n;
      if (distance !== undefined) places.set(instruction, { alloca, offset: offset + Number(distance) });
      return distance !== undefined;
    }
    if ((op !== 'load' && op !== 'store') || attributes.volatile) return false;
    const type = accessType(instruction);
    accesses.push({ alloca, offset, instruction, type, slices: [] });
    return offset >= 0 && offset + sizeOfType(type) <= alloca.attributes.size!;
  };

  for (const block of graph.order) {
    for (const instruction of block.instructions) {
      const { op, operands } = instruction;
      if (op === 'alloca') places.set(instruction, { alloca: instruction, offset: 0 });
      const place = places.get(operands[0]);
      if (place && !follow(instruction, place)) escaped.add(place.alloca);
      for (let index = 1; index < operands.length; index++) letEscape(operands[index]);
    }
    block.terminator.operands.forEach(letEscape);
    for (const edge of block.terminator.edges) edge.args.forEach(letEscape);
  }
  return { places, accesses: accesses.filter(({ alloca }) => !escaped.has(alloca)), escaped };
}

/** Cuts one alloca at the ends of all its accesses, and gives each access its slices. */
function slice(accesses: readonly Access[]): Variable[] {
  const cuts = new Set<number>();
  const wholeTypes = new Map<number, Type>();
  for (const { offset, type } of accesses) {
    cuts.add(offset).add(offset + sizeOfType(type));
    // Copies move bytes as integers, so any other type says more about what the bytes hold.
    const key = offset * 16 + sizeOfType(type);
    if (!wholeTypes.has(key) || !isInteger(type)) wholeTypes.set(key, type);
  }
  const slices = new Map<number, Slice>();
  const sliceAt = (start: number): Slice => {
    let gap = 1;
    while (!cuts.has(start + gap)) gap++;
    const size = floorToPowerOfTwo(gap);
    const created = { start, variable: new Variable(wholeTypes.get(start * 16 + size) ?? integerOfBits(size * 8)) };
    slices.set(start, created);
    return created;
  };
  for (const { offset, type, instruction, slices: covered } of accesses) {
    for (let start = offset; start < offset + sizeOfType(type); ) {
      const next = slices.get(start) ?? sliceAt(start);
      covered.push(next);
      if (instruction.op === 'store') next.variable.writers.add(instruction.block);
      else if (!next.variable.writers.has(instruction.block)) next.variable.crossesBlocks = true;
      start += sizeOfType(next.variable.type);
    }
  }
  return [...slices.values()].map(({ variable }) => variable);
}

const integerLike = (type: Type) => integerOfBits(bytesOf(type) * 8);

function assemble(builder: Builder, renamer: Renamer, { offset, type, slices }: Access): Value {
  if (slices.length === 1) return builder.reinterpret(renamer.read(slices[0].variable, builder.block), type);
  const parts = slices.map(({ start, variable }) => {
    const bits = builder.reinterpret(renamer.read(variable, builder.block), integerLike(variable.type));
    return builder.op('shl', builder.resize(bits, integerLike(type), false), (start - offset) * 8);
  });
  return builder.reinterpret(
    parts.reduce((low, high) => builder.op('or', low, high)),
    type,
  );
}

function distribute(builder: Builder, renamer: Renamer, { offset, type, slices }: Access, value: Value): void {
  for (const { start, variable } of slices) {
    let part = value;
    if (slices.length > 1) {
      const shifted = builder.op('lshr', builder.reinterpret(value, integerLike(type)), (start - offset) * 8);
      part = builder.resize(shifted, integerLike(variable.type), false);
    }
    renamer.write(variable, builder.block, builder.reinterpret(part, variable.type));
  }
}

export function promoteAllocas(func: Func, known?: FlowGraph): boolean {
  if (!func.entry.instructions.some(({ op }) => op === 'alloca')) return false;
  const graph = known ?? new FlowGraph(func);
  const { places, accesses, escaped } = findAccesses(graph);
  const doomed = new Set([...places].filter(([, { alloca }]) => !escaped.has(alloca)).map(([pointer]) => pointer));
  if (doomed.size === 0) return false;

  const byAlloca = new Map<Instruction, Access[]>();
  for (const access of accesses) {
    if (!byAlloca.has(access.alloca)) byAlloca.set(access.alloca, []);
    byAlloca.get(access.alloca)!.push(access);
  }
  const renamer = new Renamer(graph, [...byAlloca.values()].flatMap(slice));
  const accessOf = new Map(accesses.map((access) => [access.instruction, access]));
  const replacements = new Map<Value, Value>();
  const builder = new FoldingBuilder(func);
  for (const block of graph.dominatorOrder()) {
    const { instructions } = block;
    builder.block = block;
    block.instructions = [];
    renamer.enter(block);
    for (const instruction of instructions) {
      const access = accessOf.get(instruction);
      if (access && instruction.op === 'load') replacements.set(instruction, assemble(builder, renamer, access));
      else if (access) distribute(builder, renamer, access, resolve(instruction.operands[1], replacements));
      else if (!doomed.has(instruction)) block.instructions.push(instruction);
    }
    renamer.leave(block);
  }
  func.blocks = [...graph.order];
  replaceUses(func, replacements);
  return true;
}
