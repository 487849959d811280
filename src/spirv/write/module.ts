/** Writes kernels of the language, lowered or not, as a SPIR-V 1.2 module, which declares only the capabilities that it uses. */

import {
  CHANGE_FUNCTION,
  CONTINUATION_PREFIX,
  FAULT_FUNCTION,
  LEAVE_FUNCTION,
  SIGNATURE_PREFIX,
  type Signature,
  UPDATE_FUNCTION,
} from '../../core/signature.js';
import { MASKED_PARAMETERS } from '../../ir/analysis/origins.js';
import { Builder } from '../../ir/builder.js';
import { calleesOf, instructionsOf, splitEdge } from '../../ir/edit.js';
import { Func, type Instruction } from '../../ir/ir.js';
import { writeFault } from '../../ir/reports.js';
import {
  Capability,
  Decoration,
  ExecutionMode,
  ExecutionModel,
  FunctionControl,
  FunctionParameterAttribute,
  LinkageType,
  Op,
} from '../generated/enums.js';
import { ARITHMETIC_RULES } from './arithmetic.js';
import { EFFECT_RULES } from './effects.js';
import { FunctionWriter, type Rule } from './function-writer.js';
import { PICTURE_RULES } from './pictures.js';
import { Sections } from './sections.js';
import { updateFunction } from './updates.js';

function faultFunction(): Func {
  const builder = new Builder(new Func(FAULT_FUNCTION));
  const [record, site, detail] = (['global*', 'i32', 'i64'] as const).map((type) => builder.block.addParameter(type));
  writeFault(builder, record, site, detail);
  builder.return();
  return builder.func;
}

function leaveFunction(): Func {
  const builder = new Builder(new Func(LEAVE_FUNCTION));
  builder.return();
  return builder.func;
}

/** Writes a function once, exported under its own name and then the kernel's, and gives its id. */
function exportOnce(writer: FunctionWriter, prefix: string, make: () => Func): number {
  const { sections } = writer;
  const name = prefix + writer.func.name;
  return sections.once(name, (id) => {
    sections.require(Capability.Linkage);
    sections.add('names', Op.Name, id, name);
    sections.decorate(id, Decoration.LinkageAttributes, name, LinkageType.Export);
    const inner = new FunctionWriter(sections, make());
    separateEdges(inner.func);
    inner.write(id, writeInstruction);
    for (const input of inner.inputs) writer.inputs.add(input);
  });
}

/** A `fault` with no site records nothing. It only tells a back end that the work-item may end here. */
function fault(writer: FunctionWriter, { operands: [record, detail], attributes: { site } }: Instruction): undefined {
  if (site === undefined) {
    writer.emit(Op.FunctionCall, 'void', exportOnce(writer, LEAVE_FUNCTION, leaveFunction));
    return;
  }
  const callee = exportOnce(writer, FAULT_FUNCTION, faultFunction);
  writer.emit(Op.FunctionCall, 'void', callee, writer.id(record), writer.sections.word(site + 1), writer.id(detail));
}

function update(writer: FunctionWriter, instruction: Instruction): number {
  const { type, operands, attributes } = instruction;
  const number = `${writer.sections.newId()}_`;
  exportOnce(writer, CHANGE_FUNCTION + number, () => attributes.callee!);
  const callee = exportOnce(writer, UPDATE_FUNCTION + number, () => updateFunction(instruction));
  return writer.emit(Op.FunctionCall, type, callee, writer.ids(operands));
}

function call(writer: FunctionWriter, { type, operands, attributes }: Instruction): number {
  const callee = attributes.callee!;
  const id = writer.sections.once(callee, (id) => {
    separateEdges(callee);
    new FunctionWriter(writer.sections, callee).write(id, writeInstruction, FunctionControl.DontInline);
  });
  return writer.emit(Op.FunctionCall, type, id, writer.ids(operands));
}

const RULES: Readonly<Record<string, Rule | undefined>> = {
  ...ARITHMETIC_RULES,
  ...EFFECT_RULES,
  ...PICTURE_RULES,
  fault,
  update,
  call,
};

export function hasRuleFor(op: Instruction['op']): boolean {
  return Object.hasOwn(RULES, op);
}

function writeInstruction(writer: FunctionWriter, instruction: Instruction): number | undefined {
  const rule = RULES[instruction.op];
  if (!rule) throw new Error(`the SPIR-V writer has no rule for ${instruction.op}`);
  const { line } = instruction.attributes;
  if (line) writer.perform(Op.Line, writer.sections.lineOperands(line));
  const result = rule(writer, instruction);
  if (line) writer.perform(Op.NoLine);
  return result;
}

/** A phi names the block that a value comes from, so two edges from one block need another between. */
function separateEdges(func: Func): void {
  for (const { terminator } of [...func.blocks]) {
    const [first, second] = terminator.edges;
    if (second && first.target === second.target) splitEdge(func, second);
  }
}

export interface WrittenKernel {
  /** What it calls reads no built-in. */
  func: Func;
  /** Describes its parameters. A kernel from another compiler has none. */
  signature: Signature | undefined;
  argumentNames?: readonly (string | undefined)[];
  /** The code suits only some launches. So the signature, with which anybody could launch it, is left out. */
  isSpecialised?: boolean;
  /** A bit for each pointer to memory that nothing writes during a launch, as `Origins` numbers them. */
  unchangedMask?: number;
}

function writeModes(sections: Sections, id: number, func: Func): void {
  const { entryPoint } = func;
  const blocks = [func, ...calleesOf(func)].flatMap(({ blocks }) => blocks);
  const addMode = (...operands: number[]) => sections.add('executionModes', Op.ExecutionMode, id, operands);
  if (instructionsOf(blocks).some(({ attributes }) => attributes.precision === 'strict')) {
    addMode(ExecutionMode.ContractionOff);
  }
  if (entryPoint?.requiredGroupSize) addMode(ExecutionMode.LocalSize, ...entryPoint.requiredGroupSize);
  if (entryPoint?.requiredSubgroupSize) {
    sections.require(Capability.SubgroupDispatch);
    addMode(ExecutionMode.SubgroupSize, entryPoint.requiredSubgroupSize);
  }
}

/** As many characters as are sure to fit in one instruction. */
const STRING_PART = /.{1,65000}/gsu;

function writeSignature(sections: Sections, signature: Signature): void {
  for (const [at, part] of JSON.stringify(signature).match(STRING_PART)!.entries()) {
    sections.add('strings', Op.String, sections.newId(), (at === 0 ? SIGNATURE_PREFIX : CONTINUATION_PREFIX) + part);
  }
}

function addKernel(sections: Sections, kernel: WrittenKernel): void {
  const { func, signature, argumentNames = [], isSpecialised, unchangedMask = 0 } = kernel;
  const id = sections.newId();
  const writer = new FunctionWriter(sections, func);
  separateEdges(func);
  writer.write(id, writeInstruction);
  sections.add('entryPoints', Op.EntryPoint, ExecutionModel.Kernel, id, func.name, [...writer.inputs]);
  writeModes(sections, id, func);
  if (!signature) return;
  if (!isSpecialised) writeSignature(sections, signature);
  for (const [at, parameter] of signature.parameters.entries()) {
    const value = writer.id(func.parameters[at]);
    const name = 'argument' in parameter && argumentNames[parameter.argument];
    const suffix = parameter.role === 'length' || parameter.role === 'clamps' ? `.${parameter.role}` : '';
    if (name)
      sections.add(
        'names',
        Op.Name,
        value,
        name + ('axis' in parameter ? `.${parameter.role}${parameter.axis}` : suffix),
      );
    const argument = parameter.role === 'address' ? signature.args[parameter.argument] : undefined;
    if (argument?.kind !== 'array') continue;
    const promise = (attribute: number) => sections.decorate(value, Decoration.FuncParamAttr, attribute);
    if (argument.access === 'input') promise(FunctionParameterAttribute.NoWrite);
    // On a written array, this would let a compiler assume that other work-items leave it alone during a barrier.
    if (at < MASKED_PARAMETERS && unchangedMask & (1 << at)) promise(FunctionParameterAttribute.NoAlias);
  }
}

/** Each of `strings` becomes an `OpString`. */
export function writeKernels(kernels: readonly WrittenKernel[], strings: readonly string[] = []): Uint8Array {
  const sections = new Sections();
  for (const text of strings) sections.add('strings', Op.String, sections.newId(), text);
  for (const kernel of kernels) addKernel(sections, kernel);
  return sections.encode();
}

export function writeKernel(
  func: Func,
  signature: Signature,
  argumentNames?: WrittenKernel['argumentNames'],
): Uint8Array {
  return writeKernels([{ func, signature, argumentNames }]);
}
