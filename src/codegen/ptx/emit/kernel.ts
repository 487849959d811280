/** Writes a function, as the passes leave it, as a PTX entry with its subroutines. */

import { layOutParameters } from '../../../core/parameters.js';
import { faultBlocks } from '../../../ir/analysis/checks.js';
import { withCallees } from '../../../ir/calls.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import { type Block, type Edge, type Func, sourceOf } from '../../../ir/ir.js';
import { LoopForest } from '../../../ir/loops.js';
import { bytesOf, type Type } from '../../../ir/types.js';
import { ARITHMETIC } from './arithmetic.js';
import { call, giveResult, receiveArguments } from './calls.js';
import { type Context, LOCAL_MEMORY, type Rules } from './context.js';
import { math } from './maths.js';
import { MEMORY, runAt, writeAccess } from './memory.js';
import type { RealPool } from './real-pool.js';
import { THREADS } from './threads.js';
import { classOf, Writer } from './writer.js';

const RULES: Rules = { ...ARITHMETIC, ...MEMORY, ...THREADS, math, call };

export interface EntryOptions extends Omit<Context, 'out' | 'convergent' | 'subroutines'> {
  name: string;
  /** The driver keeps to the registers that a block of this size can have. */
  maxThreads?: number;
  /** The blocks that a multiprocessor will hold. The driver then uses all the registers that they leave room for. */
  residentBlocks?: number;
  /** Headers of loops that the driver should not unroll. */
  rolled: ReadonlySet<Block>;
  reals: RealPool;
}

function convergentBlocks(graph: FlowGraph, faulting: ReadonlySet<Block>): Set<Block> {
  const loops = new LoopForest(graph);
  const ends = graph.order.filter((block) => block.successors.length === 0 && !faulting.has(block));
  return new Set(
    graph.order.filter((block) => !loops.loopOf(block) && ends.every((end) => graph.dominates(block, end))),
  );
}

/** A field of a packed struct is put together from its bytes, since a misaligned load stops the device here too. */
function loadField(out: Writer, result: string, type: Type, offset: number): void {
  const size = bytesOf(type);
  if (offset % size === 0) {
    out.write(`ld.param.u${8 * size}`, result, `[arguments+${offset}]`);
    return;
  }
  const kind = classOf(type);
  out.write(`mov.${kind}`, result, 0);
  for (let index = 0; index < size; index++) {
    const byte = out.compute(kind, 'ld.param.u8', `[arguments+${offset + index}]`);
    out.write(`bfi.${kind}`, result, byte, result, 8 * index, 8);
  }
}

/** A local memory argument arrives as its offset. */
function loadParameters(out: Writer, func: Func): void {
  for (const parameter of func.parameters) {
    const { offset } = sourceOf(func, parameter);
    const place = `[arguments+${offset}]`;
    if (parameter.type === 'local*') {
      const base = out.compute('b32', 'mov.u32', LOCAL_MEMORY);
      out.write('add.s32', out.of(parameter), base, out.compute('b32', 'ld.param.u32', place));
    } else if (parameter.type === 'bool') {
      out.write('setp.ne.b32', out.of(parameter), out.compute('b32', 'ld.param.u8', place), 0);
    } else {
      loadField(out, out.of(parameter), parameter.type, offset);
    }
  }
}

function writeInstructions({ instructions }: Block, context: Context): void {
  for (let index = 0; index < instructions.length; index++) {
    const instruction = instructions[index];
    if (instruction.op === 'load' || instruction.op === 'store') {
      const run = runAt(instructions, index);
      writeAccess(run, context);
      index += run.length - 1;
      continue;
    }
    const rule = RULES[instruction.op];
    if (!rule) throw new Error(`${instruction.op} should have been lowered before PTX is written`);
    rule(instruction, context);
  }
}

function writeTerminator(out: Writer, func: Func, block: Block, labelOf: (block: Block) => string): void {
  // Arguments may be the target's own parameters, so all are read before any is written.
  const follow = ({ target, args }: Edge) => {
    const copies = args.map((arg) => out.copy(arg));
    for (const [index, parameter] of target.parameters.entries()) {
      out.write(`mov.${classOf(parameter.type)}`, out.of(parameter), copies[index]);
    }
    out.write('bra', labelOf(target));
  };
  const { kind, operands, edges } = block.terminator;
  if (kind === 'branch') {
    const otherwise = `${labelOf(block)}_else`;
    out.write(`@!${out.of(operands[0])} bra`, otherwise);
    follow(edges[0]);
    out.label(otherwise);
  }
  if (kind === 'return' && operands.length > 0) giveResult(out, operands[0]);
  if (edges.length > 0) follow(edges[edges.length - 1]);
  else out.write(kind === 'exit' && func.isSubroutine ? 'exit' : 'ret');
}

/** Gives the body of the function, after what `out` already holds. */
function writeBody(out: Writer, func: Func, options: EntryOptions, subroutines: Context['subroutines']): string {
  const graph = new FlowGraph(func);
  const faulting = faultBlocks(graph);
  const convergent = func.isSubroutine ? new Set<Block>() : convergentBlocks(graph, faulting);
  const context: Context = { ...options, out, subroutines, convergent };
  const labelOf = (block: Block) => `$block${graph.position(block)}`;
  const isCold = (block: Block) => block !== func.entry && (block.cold === true || faulting.has(block));
  for (const block of [...graph.order.filter((each) => !isCold(each)), ...graph.order.filter(isCold)]) {
    out.label(labelOf(block));
    if (options.rolled.has(block)) out.write('.pragma "nounroll"');
    writeInstructions(block, context);
    writeTerminator(out, func, block, labelOf);
  }
  return `{\n${out.finish()}\n}\n`;
}

export function writeEntry(func: Func, options: EntryOptions): string {
  const { name, maxThreads, residentBlocks, reals } = options;
  const calleesFirst = withCallees(func).slice(1).reverse();
  const subroutines = new Map(calleesFirst.map((each, index) => [each, `s${index}_${name}`]));
  const definitions = [...subroutines].map(([each, own]) => {
    const out = new Writer(reals);
    return `${receiveArguments(out, each, own)}\n${writeBody(out, each, options, subroutines)}`;
  });
  const out = new Writer(reals);
  const { bytes } = layOutParameters(func.entryPoint!.parameters);
  loadParameters(out, func);
  if (options.mayStartEarly) out.write('griddepcontrol.wait');
  const bounds =
    (maxThreads ? `.maxntid ${maxThreads}\n` : '') + (residentBlocks ? `.minnctapersm ${residentBlocks}\n` : '');
  const head = `.visible .entry ${name}(.param .align 8 .b8 arguments[${bytes}])\n${bounds}`;
  return [...definitions, head + writeBody(out, func, options, subroutines)].join('\n');
}
