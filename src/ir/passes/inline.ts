import { OffloadError } from '../../core/error.js';
import { Builder } from '../builder.js';
import { withCallees } from '../calls.js';
import { calleesOf, cloneBlocks, replaceUses, sizeOf } from '../edit.js';
import type { Block, Func, Instruction, Value } from '../ir.js';

/** The most instructions that a kernel may have once its calls are inlined. */
export const MAX_INLINED_SIZE = 1_000_000;

/** Refuses what cannot be inlined, before any work is done. */
function checkInlinable(root: Func, stays: (callee: Func) => boolean): void {
  const inlinedIn = (func: Func) => calleesOf(func).filter((callee) => !stays(callee));
  const sizes = new Map<Func, number>();
  for (const func of withCallees(root, inlinedIn).reverse()) {
    const size = inlinedIn(func).reduce((sum, callee) => sum + sizes.get(callee)!, sizeOf(func.blocks));
    sizes.set(func, size);
  }
  if (sizes.get(root)! <= MAX_INLINED_SIZE) return;
  const problem = `with its calls inlined it has ${sizes.get(root)} instructions, and the limit is ${MAX_INLINED_SIZE}`;
  const remedy = 'Call its large functions from fewer places, in a loop for instance.';
  throw new OffloadError('UNSUPPORTED', `Cannot build ${root.name}: ${problem}. ${remedy}`);
}

/** Ends `block` with a copy of the callee, and gives the block in which the caller goes on. */
function inlineCall(func: Func, block: Block, call: Instruction, results: Map<Value, Value>): Block {
  const callee = call.attributes.callee!;
  const copies = cloneBlocks(func, callee.blocks);
  const after = func.addBlock();
  if (call.type !== 'void') results.set(call, after.addParameter(call.type));
  new Builder(func, block).jump(copies.get(callee.entry)!, call.operands);
  for (const copy of copies.values()) {
    const { kind, operands } = copy.terminator;
    if (kind === 'return') new Builder(func, copy).jump(after, operands);
  }
  return after;
}

/** Inlines every call, however deep, except to a function that `stays`. The callees are left as they are. */
export function inlineCalls(func: Func, stays = (callee: Func) => callee.isSubroutine): boolean {
  if (calleesOf(func).every(stays)) return false;
  checkInlinable(func, stays);
  const results = new Map<Value, Value>();
  const allocas: Instruction[] = [];
  // The list grows by each copied body, so that the calls in it are reached too.
  for (const block of func.blocks) {
    const { instructions, terminator } = block;
    let current = block;
    block.instructions = [];
    for (const instruction of instructions) {
      if (instruction.op === 'call' && !stays(instruction.attributes.callee!)) {
        current = inlineCall(func, current, instruction, results);
      } else {
        instruction.block = instruction.op === 'alloca' ? func.entry : current;
        (instruction.op === 'alloca' ? allocas : current.instructions).push(instruction);
      }
    }
    current.terminator = terminator;
  }
  func.entry.instructions = allocas.concat(func.entry.instructions);
  replaceUses(func, results);
  return true;
}
