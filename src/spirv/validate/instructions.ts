/** Checks the types of one instruction against its rule. */
import type { TypedInstruction, Typing } from '../declarations.js';
import { Op } from '../generated/enums.js';
import { bool, nothing, type Rules, rule, rulesFor, Subject } from './expectations.js';
import { GROUP_RULES } from './group-rules.js';
import { MEMORY_RULES } from './memory-rules.js';
import { OPENCL_RULES } from './opencl-rules.js';
import { VALUE_RULES } from './value-rules.js';

const RULES: Rules = {
  ...VALUE_RULES,
  ...MEMORY_RULES,
  ...GROUP_RULES,
  ...rulesFor(Op, [
    ['Nop Branch Unreachable LoopMerge SelectionMerge', rule(nothing, [])],
    [
      'BranchConditional',
      rule(nothing, [bool], (subject: Subject) => {
        subject.require([3, 5].includes(subject.operands.length), 'it needs two branch weights or none');
      }),
    ],
  ]),
};

export function hasRule(opcode: number): boolean {
  return opcode in RULES;
}

/** The instruction must have a rule, and its operands must fit its grammar. */
export function checkTypes(instruction: TypedInstruction, typing: Typing): void {
  RULES[instruction.opcode]!(new Subject(instruction, typing));
}

/** The same, for an `OpExtInst` of OpenCL.std. */
export function checkOpenclTypes(instruction: TypedInstruction, typing: Typing): void {
  const [, number, ...operands] = instruction.operands;
  OPENCL_RULES[number]!(new Subject(instruction, typing, operands));
}
