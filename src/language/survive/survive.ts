import type { Func, Instruction } from '../../ir/ir.js';

export function isSynchronising({ op }: Instruction): boolean {
  return op === 'barrier' || op === 'collective' || op === 'shuffle';
}

export function surviveFaults(_func: Func): void {}
