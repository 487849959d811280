import { OffloadError } from '../../core/error.js';
import { Builder } from '../builder.js';
import { calleesOf, cloneBlocks, replaceUses, sizeOf } from '../edit.js';
import type { Block, Func, Instruction, Value } from '../ir.js';

/** The most instructions that a kernel may have once its calls are inlined. */
export const MAX_INLINED_SIZE = 1_000_000;

/** Refuses what cannot be inlined, before any work is done. Validation has limited how deeply calls nest. */
function checkInlinable(root: Func, stays: (callee: Func) => boolean): void {
  const refusal = (code: 'UNSUPPORTED' | 'BUILD_FAILED', problem: string) => {
    return new OffloadError(code, `Cannot build ${root.name}: ${problem}`);
  };
  const sizes = new Map<Func, number | 'open'>();
  const inlinedSize = (func: Func): number => {
    const known = sizes.get(func);
    if (known === 'open') throw refusal('UNSUPPORTED', `${func.name} is recursive. Rewrite it as a loop.`);
    if (known !== undefined) return known;
    if (!func.entry) {
      throw refusal('BUILD_FAILED', `it calls ${func.name}, which no image defines. Load it with the image that does.`);
    }
    sizes.set(func, 'open');
    const inlined = calleesOf(func).filter((callee) => !stays(callee));
    const size = inlined.reduce((sum, callee) => sum + inlinedSize(callee), sizeOf(func.blocks));
    sizes.set(func, size);
    return size;
  };
  const size = inlinedSize(root);
  if (size <= MAX_INLINED_SIZE) return;
  const problem = `with its calls inlined it has ${size} instructions, and the limit is ${MAX_INLINED_SIZE}`;
  throw refusal('UNSUPPORTED', `${problem}. Call its large functions from fewer places, in a loop for instance.`);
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
export function inlineCalls(func: Func, stays: (callee: Func) => boolean = () => false): boolean {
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
