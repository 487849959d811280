/** Checks a function: its signature, its control flow, that definitions dominate their uses, and each instruction. */
import { Dominators } from '../../ir/analysis/dominators.js';
import type { Declarations } from '../declarations.js';
import { Op, StorageClass } from '../generated/enums.js';
import { declaresConstant, declaresType, type SpirvFunction } from '../module.js';
import { successorsOf, switchCases, walkOperands } from '../operands.js';
import { invalidInstruction, type SpirvInstruction } from '../read.js';
import { sameType, VOID, widthOf } from '../types.js';
import { checkResultType, isDebugRecord, isForeign } from './declarations.js';
import { exactly, int, Subject } from './expectations.js';
import { checkOpenclTypes, checkTypes, hasRule } from './instructions.js';
import { unsupportedInstruction } from './support.js';

export function checkSignature({ definition, parameters, blocks }: SpirvFunction, declarations: Declarations): void {
  const subject: Subject = new Subject(declarations.typed(definition), declarations);
  for (const instruction of [definition, ...parameters]) checkResultType(instruction, declarations);
  const type = declarations.type(definition.operands[1]);
  subject.require(type.kind === 'function', `%${definition.operands[1]} is not a function type`);
  subject.require(sameType(type.result, subject.result), "its result is not its function type's");
  const parametersFit =
    parameters.length === type.parameters.length &&
    parameters.every(({ result }, index) => sameType(declarations.typeOf(result), type.parameters[index]));
  subject.require(parametersFit, "its parameters are not its function type's");
  const isImported = declarations.module.linkage(definition.result)?.kind === 'import';
  subject.require(isImported === (blocks.length === 0), 'a function must either have a body or be imported');
}

export class BodyChecker {
  private readonly func: SpirvFunction;
  private readonly declarations: Declarations;
  /** The index of the block that holds each label and value. Parameters count as the first block's. */
  private readonly blockOf = new Map<number, number>();
  private readonly predecessors: Set<number>[];
  private readonly dominators: Dominators;
  private readonly firstFunctionAt: number;

  constructor(func: SpirvFunction, declarations: Declarations) {
    this.func = func;
    this.declarations = declarations;
    const [first] = declarations.module.functions.values();
    this.firstFunctionAt = first.definition.position;
    for (const { result } of func.parameters) this.blockOf.set(result, 0);
    for (const [index, { label, instructions }] of func.blocks.entries()) {
      this.blockOf.set(label, index);
      for (const instruction of instructions) {
        checkResultType(instruction, declarations);
        if (instruction.result) this.blockOf.set(instruction.result, index);
      }
    }
    const successors = func.blocks.map(({ instructions }) => this.successors(instructions.at(-1)!));
    this.predecessors = func.blocks.map(() => new Set());
    for (const [index, targets] of successors.entries()) for (const each of targets) this.predecessors[each].add(index);
    this.dominators = new Dominators(successors);
  }

  check(): void {
    for (const [index, { instructions }] of this.func.blocks.entries()) {
      let pastPhis = false;
      for (const instruction of instructions) {
        if (isDebugRecord(instruction, this.declarations)) continue;
        const subject: Subject = new Subject(this.declarations.typed(instruction), this.declarations);
        if (instruction.opcode === Op.Phi) {
          subject.require(!pastPhis && index > 0, 'a phi must be at the start of a block other than the first');
          this.checkPhi(subject, index);
        } else {
          pastPhis = true;
          this.checkInstruction(subject, index);
        }
      }
    }
  }

  private blockLabelled(label: number, user: SpirvInstruction): number {
    const block = this.blockOf.get(label);
    if (block !== undefined && this.func.blocks[block].label === label) return block;
    throw invalidInstruction(user, `%${label} is not a block of this function`);
  }

  private successors(terminator: SpirvInstruction): number[] {
    const labels = successorsOf(terminator, this.declarations.module.definitions);
    const blocks = labels.map((label) => this.blockLabelled(label, terminator));
    if (blocks.includes(0)) throw invalidInstruction(terminator, "it leads back to the function's first block");
    return blocks;
  }

  /** The use is at word `position` of the module, in the given block. */
  private checkUse(user: SpirvInstruction, id: number, block: number, position: number): void {
    const definition = this.declarations.module.definition(id);
    const isOutside = definition.position < this.firstFunctionAt || definition.opcode === Op.Function;
    if (isOutside && definition.opcode !== Op.ExtInst) return;
    const home = this.blockOf.get(id);
    if (home === undefined) throw invalidInstruction(user, `%${id} is not a value of this function`);
    if (definition.opcode === Op.Label) return;
    const isAvailable = home === block ? definition.position < position : this.dominators.dominates(home, block);
    if (!isAvailable || isDebugRecord(definition, this.declarations)) {
      throw invalidInstruction(user, `%${id} is not defined on every path that leads here`);
    }
  }

  private checkPhi(subject: Subject, block: number): void {
    const { instruction, operands, result } = subject;
    subject.require(result !== VOID && result.kind !== 'function', 'its result is not a value');
    const sources = new Map<number, number>();
    const ofItsType = exactly(result);
    for (let index = 0; index < operands.length; index += 2) {
      const [id, label] = [operands[index], operands[index + 1]];
      const from = this.blockLabelled(label, instruction);
      subject.require(this.predecessors[block].has(from), `block %${label} does not lead to it`);
      // LLVM names a block once for each of its edges.
      subject.require((sources.get(from) ?? id) === id, `it has two values for block %${label}`);
      sources.set(from, id);
      subject.expect(index, ofItsType);
      this.checkUse(instruction, id, from, Infinity);
    }
    subject.require(sources.size === this.predecessors[block].size, 'it lacks a value for a block that leads to it');
  }

  private checkInstruction(subject: Subject, block: number): void {
    const { declarations } = this;
    const { instruction, operands } = subject;
    const { opcode } = instruction;
    const ids: number[] = [];
    walkOperands(instruction, declarations.module.definitions, { id: (id) => ids.push(id) });
    for (const id of ids) this.checkUse(instruction, id, block, instruction.position);

    if (opcode === Op.Variable) {
      subject.require(block === 0, "it is not in the function's first block");
      subject.require(operands[0] === StorageClass.Function, 'a variable in a function must have Function storage');
    } else if (opcode === Op.LoopMerge || opcode === Op.SelectionMerge) {
      for (const label of operands.slice(0, opcode === Op.LoopMerge ? 2 : 1)) this.blockLabelled(label, instruction);
    }
    if (opcode === Op.FunctionCall) this.checkCall(subject);
    else if (opcode === Op.Return || opcode === Op.ReturnValue) this.checkReturn(subject);
    else if (isForeign(instruction, ids, declarations)) return;
    else if (hasRule(opcode) && !declaresConstant(opcode)) checkTypes(instruction, declarations);
    else if (opcode === Op.ExtInst) checkOpenclTypes(instruction, declarations);
    else if (opcode === Op.Switch) this.checkSwitch(subject);
    else {
      const isMisplaced = declaresType(opcode) || declaresConstant(opcode) || opcode === Op.FunctionParameter;
      throw isMisplaced ? invalidInstruction(instruction, 'it may not be in a block') : unsupportedInstruction(opcode);
    }
  }

  private checkCall(subject: Subject): void {
    const [callee, ...args] = subject.operands;
    subject.require(this.declarations.module.functions.has(callee), `%${callee} is not a function`);
    const { result, parameters } = this.declarations.signatureOf(callee);
    subject.require(sameType(result, subject.result), "its result is not the function's");
    subject.require(args.length === parameters.length, `it passes ${args.length} of ${parameters.length} arguments`);
    for (const [index, type] of parameters.entries()) subject.expect(index + 1, exactly(type));
  }

  private checkReturn(subject: Subject): void {
    const result = this.declarations.type(this.func.definition.type);
    const givesValue = subject.operands.length > 0;
    subject.require(givesValue === (result !== VOID), `the function ${givesValue ? 'is void' : 'must return a value'}`);
    if (givesValue) subject.expect(0, exactly(result));
  }

  private checkSwitch(subject: Subject): void {
    subject.expect(0, int);
    const cases = switchCases(subject.instruction, this.declarations.module.definitions);
    const values = new Set(cases.map(([value]) => BigInt.asUintN(widthOf(subject.type(0)), value)));
    subject.require(values.size === cases.length, 'two of its cases have one value');
  }
}
