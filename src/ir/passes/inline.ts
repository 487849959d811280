import { OffloadError } from '../../core/error.js';
import { calleesOf, cloneBlocks, replaceUses, sizeOf } from '../edit.js';
import type { Block, Func, Instruction, Value } from '../ir.js';

/** The most instructions that a kernel may have once its calls are inlined. */
export const MAX_INLINED_SIZE = 1_000_000;

/** The function and all that it calls, each after its callees. It refuses what cannot be inlined. */
export function callOrder(root: Func): Func[] {
  const sizes = new Map<Func, number>();
  const active = new Set([root]);
  const stack = [{ func: root, callees: calleesOf(root), next: 0 }];
  while (stack.length > 0) {
    const top = stack[stack.length - 1];
    const callee = top.callees[top.next++];
    if (callee === undefined) {
      sizes.set(
        top.func,
        top.callees.reduce((size, inner) => size + sizes.get(inner)!, sizeOf(top.func.blocks)),
      );
      active.delete(top.func);
      stack.pop();
    } else if (active.has(callee)) {
      throw new OffloadError(
        'UNSUPPORTED',
        `Cannot build ${root.name}: ${callee.name} is recursive. Rewrite it as a loop.`,
      );
    } else if (!callee.entry) {
      const problem = `it calls ${callee.name}, which no image defines`;
      throw new OffloadError(
        'BUILD_FAILED',
        `Cannot build ${root.name}: ${problem}. Load it with the image that does.`,
      );
    } else if (!sizes.has(callee)) {
      active.add(callee);
      stack.push({ func: callee, callees: calleesOf(callee), next: 0 });
    }
  }
  if (sizes.get(root)! > MAX_INLINED_SIZE) {
    throw new OffloadError(
      'UNSUPPORTED',
      `Cannot build ${root.name}: with its calls inlined it has ${sizes.get(root)} instructions, and the limit is ` +
        `${MAX_INLINED_SIZE}. Call its large functions from fewer places, in a loop for instance.`,
    );
  }
  return [...sizes.keys()];
}

/** Ends `block` with a copy of the callee, and gives the block in which the caller goes on. */
function inlineCall(func: Func, block: Block, call: Instruction, results: Map<Value, Value>): Block {
  const callee = call.attributes.callee!;
  const copies = cloneBlocks(func, callee.blocks, new Map());
  const after = func.addBlock();
  if (call.type !== 'void') results.set(call, after.addParameter(call.type));
  block.terminator = {
    kind: 'jump',
    operands: [],
    edges: [{ target: copies.get(callee.entry)!, args: call.operands }],
  };
  for (const copy of copies.values()) {
    const { kind, operands } = copy.terminator;
    if (kind === 'return') copy.terminator = { kind: 'jump', operands: [], edges: [{ target: after, args: operands }] };
  }
  return after;
}

/** Inlines every call, however deep. The callees are left as they are. */
export function inlineCalls(func: Func): boolean {
  if (callOrder(func).length === 1) return false;
  const results = new Map<Value, Value>();
  const allocas: Instruction[] = [];
  // The list grows by each copied body, so that the calls in it are reached too.
  for (const block of func.blocks) {
    const { instructions, terminator } = block;
    let current = block;
    block.instructions = [];
    for (const instruction of instructions) {
      if (instruction.op === 'call') {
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
