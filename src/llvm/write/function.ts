/** A function's parameters and its control flow. */
import { encodeInteger } from '../../spirv/encode.js';
import {
  Decoration,
  FunctionControl,
  FunctionParameterAttribute,
  Op,
  StorageClass,
} from '../../spirv/generated/enums.js';
import { functionType, numberType, pointerType, type SpirvType } from '../../spirv/types.js';
import { expect, unsupported } from '../errors.js';
import type { Kernel } from '../kernels.js';
import type { Block, Func, Instruction, Operand, Parameter } from '../module.js';
import { layoutOf } from '../types.js';
import { Context, type Program } from './context.js';
import { allocate, copyBytes } from './memory.js';
import { BYTE, bytePointer, INT64 } from './parts.js';
import { alignmentOf, isDynamic } from './variables.js';

const MAY_ACCESS = /^(load|store|atomicrmw|cmpxchg|call)$/;

/** The blocks that can be reached, each after those that dominate it. */
function orderBlocks(blocks: readonly Block[]): Block[] {
  const unseen = new Map(blocks.slice(1).map((block) => [block.label, block]));
  const visit = (block: Block) => ({ block, targets: [...(block.instructions.at(-1)?.labels ?? [])] });
  const order: Block[] = [];
  for (const stack = [visit(blocks[0])]; stack.length > 0; ) {
    const label = stack.at(-1)!.targets.pop();
    if (label === undefined) order.push(stack.pop()!.block);
    else if (unseen.has(label)) stack.push(visit(unseen.get(label)!));
    unseen.delete(label!);
  }
  return order.reverse();
}

class FunctionWriter extends Context {
  readonly parameters: number[] = [];
  /** By name: the label of the first block that it becomes, and of the last. */
  readonly #starts = new Map<string, number>();
  readonly #ends = new Map<string, number>();
  /** A phi's operands may be defined later, so its edges are added last. */
  readonly #edges: (() => void)[] = [];

  addParameter(type: SpirvType): number {
    this.parameters.push(this.output.newValue(type));
    return this.parameters.at(-1)!;
  }

  receive(parameter: Parameter): number[] {
    if (this.parts.of(parameter.type).length === 0) return [];
    const value = this.code.unpack(this.addParameter(this.parts.carrier(parameter.type)));
    const { byValue: type, alignment } = parameter;
    if (!type) return value;
    const [copy, size] = [allocate(this, type, alignment), this.output.constant(INT64, layoutOf(type).size)];
    const placeOf = (pointer: number) => ({ pointer, alignment: alignmentOf({ type, alignment }) });
    copyBytes(this, placeOf(copy), placeOf(value[0]), size);
    return [copy];
  }

  /** A kernel's parameter has the type that a launch must supply. */
  receiveFromLaunch(
    { name, type, byValue, alignment, isRestricted }: Parameter,
    floatBits: number | undefined,
  ): number[] {
    const { code, integers, output, parts } = this;
    const declare = (declared: SpirvType, attribute?: number) => {
      const id = this.addParameter(declared);
      if (!/^\d/.test(name)) output.sections.add('names', Op.Name, id, name.replace(/\.coerce\d*$/, ''));
      if (attribute !== undefined) output.sections.decorate(id, Decoration.FuncParamAttr, attribute);
      return id;
    };
    if (type.kind === 'int' && type.bits === 1) return integers.toParts({ bits: 1, limbs: [declare(BYTE)] });
    if (type.kind !== 'pointer') {
      const native = type.kind !== 'struct' && type.kind !== 'array' && parts.native(type);
      if (!native) throw unsupported(`a kernel parameter, ${name}, of an unusual size`);
      return code.unpack(declare(native));
    }
    const { ByVal, NoAlias } = FunctionParameterAttribute;
    const storage = parts.storageOf(type.space);
    if (byValue) {
      const room = parts.room(byValue);
      const given = code.toBytes(declare(pointerType(StorageClass.Function, room), ByVal));
      if ((alignment ?? 1) <= room.alignment) return [code.moveTo(given, storage)];
      const copy = allocate(this, byValue, alignment);
      const placeOf = (pointer: number) => ({ pointer, alignment: room.alignment });
      copyBytes(this, placeOf(copy), placeOf(given), output.constant(INT64, room.size));
      return [copy];
    }
    const pointee = floatBits ? numberType('float', floatBits) : BYTE;
    const pointer = pointerType(storage === StorageClass.Generic ? StorageClass.CrossWorkgroup : storage, pointee);
    return [code.moveTo(code.toBytes(declare(pointer, isRestricted ? NoAlias : undefined)), storage)];
  }

  writeBlocks(func: Func): void {
    const { code } = this;
    const [first, ...rest] = orderBlocks(func.blocks);
    for (const { label } of rest) this.#starts.set(label, this.output.sections.newId());
    for (const { label, instructions } of [first, ...rest]) {
      expect(instructions.length > 0, 'a block is empty');
      if (this.#starts.has(label)) code.startBlock(this.#starts.get(label)!);
      for (const instruction of instructions.slice(0, -1)) {
        if (this.program.lineOf && MAY_ACCESS.test(instruction.op)) this.#markLine(instruction);
        const value = instruction.op === 'phi' ? this.#phi(instruction) : this.perform(instruction);
        if (instruction.result !== undefined) this.define(instruction.result, value);
      }
      this.#terminate(instructions.at(-1)!);
      this.#ends.set(label, code.label);
    }
    for (const addEdges of this.#edges) addEdges();
  }

  #markLine({ location }: Instruction): void {
    const line = location && this.program.lineOf!(location);
    if (line) this.code.emit(Op.Line, this.output.sections.lineOperands(line));
    else this.code.emit(Op.NoLine);
  }

  /** LLVM names a predecessor once for each of its edges, and SPIR-V once. */
  #phi({ type, operands, labels }: Instruction): number[] {
    const phis = this.parts.of(type).map((part) => this.code.phi(part));
    this.#edges.push(() => {
      for (const [label, operand] of new Map(labels.map((each, at) => [each, operands[at]]))) {
        const from = this.#ends.get(label);
        if (from) for (const [at, part] of this.value(operand).entries()) phis[at][1](part, from);
      }
    });
    return phis.map(([id]) => id);
  }

  #terminate({ op, operands, labels }: Instruction): void {
    const { code } = this;
    const targets = labels.map((label) => this.#starts.get(label) ?? 0);
    expect(!targets.includes(0), 'a branch leads to no block');
    const [first, ...cases] = operands;
    if (op === 'ret') {
      const value = first ? this.value(first) : [];
      if (value.length === 0) code.emit(Op.Return);
      else code.emit(Op.ReturnValue, code.pack(this.parts.carrier(first.type), value));
    } else if (op === 'br') {
      if (first) code.emit(Op.BranchConditional, this.value(first), targets);
      else code.emit(Op.Branch, targets);
    } else if (op === 'switch') this.#switch(first, cases, targets);
    else {
      expect(op === 'unreachable', 'a block has no terminator');
      code.emit(Op.Unreachable);
    }
  }

  #switch(subject: Operand, cases: Operand[], [otherwise, ...targets]: number[]): void {
    const { code, integers } = this;
    const [selector] = this.ints(subject);
    const values = cases.map((each) => (each.kind === 'number' ? each.bits : 0n));
    if (selector.limbs.length > 1) {
      // It is too wide for SPIR-V, so the number of its case is chosen first.
      const number = values.reduce((other, value, at) => {
        const matches = integers.compare('eq', selector, integers.constant(selector.bits, value));
        return code.select(matches, this.output.word(at + 1), other);
      }, this.output.word(0));
      code.emit(
        Op.Switch,
        number,
        otherwise,
        targets.flatMap((target, at) => [at + 1, target]),
      );
      return;
    }
    const bits = 8 * code.typeOf(selector.limbs[0]).size;
    code.emit(
      Op.Switch,
      selector.limbs,
      otherwise,
      targets.flatMap((target, at) => [...encodeInteger(values[at], bits), target]),
    );
  }
}

/** SPIR-V cannot call an entry point, so a kernel that is also called is written twice. */
export function writeFunction(program: Program, id: number, func: Func, kernel?: Kernel): void {
  const { module, output, parts } = program;
  const writer = new FunctionWriter(program);
  const local = bytePointer(StorageClass.Workgroup);
  for (const [index, parameter] of func.parameters.entries()) {
    const value = kernel ? writer.receiveFromLaunch(parameter, kernel.floatBits[index]) : writer.receive(parameter);
    writer.define(parameter.name, value);
  }
  if (program.hasDynamicMemory) {
    const dynamic = [...module.variables.values()].find((each) => isDynamic(each) && kernel?.reach.has(each.name));
    writer.dynamicMemory = !kernel || dynamic ? writer.addParameter(local) : output.constant(local, 0);
  }
  writer.writeBlocks(func);

  const { sections } = output;
  const result = parts.carrier(func.result);
  const type = functionType(
    result,
    writer.parameters.map((each) => output.typeOf(each)),
  );
  // Intel's drivers know a kernel by this name, and not by its entry point's.
  sections.add('names', Op.Name, id, kernel?.name ?? (func.hasKernelConvention ? `${func.name}.body` : func.name));
  sections.add('functions', Op.Function, output.typeId(result), id, FunctionControl.None, output.typeId(type));
  for (const each of writer.parameters)
    sections.add('functions', Op.FunctionParameter, output.typeId(output.typeOf(each)), each);
  sections.append('functions', writer.code.instructions);
  sections.add('functions', Op.FunctionEnd);
}
