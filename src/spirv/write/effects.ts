/** Memory, built-ins, and what work-items do together. */
import { accessBytes } from '../../ir/analysis/accesses.js';
import { Global, type Instruction } from '../../ir/ir.js';
import type { BuiltinName, Scope as IrScope, Operation } from '../../ir/operations.js';
import { ATOMIC_OPCODES, BUILT_INS_WITH_AXES, COMBINERS, GROUP_OPERATIONS, SCALAR_BUILT_INS } from '../counterparts.js';
import {
  BuiltIn,
  Capability,
  Decoration,
  LinkageType,
  MemoryAccess,
  MemorySemantics,
  Op,
  OpenclStd,
  Scope,
  StorageClass,
} from '../generated/enums.js';
import { nameOf } from '../names.js';
import { type FunctionWriter, type Rule, WORD_BYTES } from './function-writer.js';

const SCOPES: Readonly<Record<IrScope, number>> = {
  subgroup: Scope.Subgroup,
  group: Scope.Workgroup,
  device: Scope.Device,
  system: Scope.CrossDevice,
};

function scopeOf({ sections }: FunctionWriter, { attributes }: Instruction): number {
  return sections.word(SCOPES[attributes.scope!]);
}

/** One Intel driver crashes unless the whole vector is loaded, and it recognises the variable by its name. */
function builtin(writer: FunctionWriter, { type, attributes: { name, axis } }: Instruction): number {
  const { sections } = writer;
  const builtIn = (axis === undefined ? SCALAR_BUILT_INS : BUILT_INS_WITH_AXES)[name as BuiltinName]!;
  const symbol = `__spirv_BuiltIn${nameOf(BuiltIn, builtIn)}`;
  const loaded = axis === undefined ? sections.type(type) : sections.declareType(Op.TypeVector, sections.type(type), 3);
  const variable = sections.once(symbol, (id) => {
    sections.declareVariable(id, StorageClass.Input, loaded);
    sections.add('names', Op.Name, id, symbol);
    sections.require(Capability.Linkage);
    sections.decorate(id, Decoration.BuiltIn, builtIn);
    sections.decorate(id, Decoration.Constant);
    sections.decorate(id, Decoration.LinkageAttributes, symbol, LinkageType.Import);
  });
  writer.inputs.add(variable);
  const value = writer.emit(Op.Load, loaded, variable);
  return axis === undefined ? value : writer.emit(Op.CompositeExtract, type, value, axis);
}

function alloca(writer: FunctionWriter, { type, attributes }: Instruction): number {
  const variable = writer.variable(writer.memoryType(attributes.size!, attributes.alignment!));
  if (attributes.alignment! > WORD_BYTES)
    writer.sections.decorate(variable, Decoration.Alignment, attributes.alignment!);
  return writer.emit(Op.Bitcast, type, variable);
}

function memoryOperands(access: Instruction): number[] {
  const { volatile, alignment = accessBytes(access) } = access.attributes;
  return [MemoryAccess.Aligned | (volatile ? MemoryAccess.Volatile : 0), alignment];
}

function load(writer: FunctionWriter, instruction: Instruction): number {
  const { type, operands } = instruction;
  return writer.emit(Op.Load, type, writer.typedPointer(operands[0], type), memoryOperands(instruction));
}

function store(writer: FunctionWriter, instruction: Instruction): undefined {
  const [pointer, value] = instruction.operands;
  writer.perform(Op.Store, writer.typedPointer(pointer, value.type), writer.id(value), memoryOperands(instruction));
}

const ORDERS_ALL =
  MemorySemantics.SequentiallyConsistent | MemorySemantics.WorkgroupMemory | MemorySemantics.CrossWorkgroupMemory;

function fence(writer: FunctionWriter, instruction: Instruction): undefined {
  writer.perform(Op.MemoryBarrier, scopeOf(writer, instruction), writer.sections.word(ORDERS_ALL));
}

/** The pointer, the scope and the semantics, with which every atomic instruction starts. */
function atomicPlace(writer: FunctionWriter, instruction: Instruction): number[] {
  const { type, operands, attributes } = instruction;
  if (type === 'i64') writer.sections.require(Capability.Int64Atomics);
  return [
    writer.typedPointer(operands[0], type),
    scopeOf(writer, instruction),
    writer.sections.word(attributes.ordered ? ORDERS_ALL : 0),
  ];
}

function atomic(writer: FunctionWriter, instruction: Instruction): number {
  const { type, operands, attributes } = instruction;
  const place = atomicPlace(writer, instruction);
  if (attributes.atomic === 'load') return writer.emit(Op.AtomicLoad, type, place);
  const value = writer.id(operands[1]);
  if (attributes.atomic === 'store') {
    writer.perform(Op.AtomicStore, place, value);
    return value;
  }
  if (attributes.atomic === 'fadd') {
    const capability = type === 'f32' ? Capability.AtomicFloat32AddEXT : Capability.AtomicFloat64AddEXT;
    writer.sections.require(capability, 'SPV_EXT_shader_atomic_float_add');
  }
  return writer.emit(ATOMIC_OPCODES[attributes.atomic!], type, place, value);
}

function compareExchange(writer: FunctionWriter, instruction: Instruction): number {
  const [expected, value] = writer.ids(instruction.operands.slice(1));
  const place = atomicPlace(writer, instruction);
  // Its semantics are the same whether or not it exchanges.
  return writer.emit(Op.AtomicCompareExchange, instruction.type, place, place[2], value, expected);
}

function barrier(writer: FunctionWriter, instruction: Instruction): undefined {
  const scope = scopeOf(writer, instruction);
  const { SequentiallyConsistent, WorkgroupMemory, CrossWorkgroupMemory } = MemorySemantics;
  const memory = WorkgroupMemory | (instruction.attributes.space === 'local' ? 0 : CrossWorkgroupMemory);
  writer.perform(Op.ControlBarrier, scope, scope, writer.sections.word(SequentiallyConsistent | memory));
}

function collective(writer: FunctionWriter, instruction: Instruction): number {
  const { type, operands, attributes } = instruction;
  writer.sections.require(Capability.Groups);
  const operation = GROUP_OPERATIONS[attributes.collective as keyof typeof GROUP_OPERATIONS];
  const opcode = COMBINERS[attributes.combine!].uniform;
  return writer.emit(opcode, type, scopeOf(writer, instruction), operation, writer.id(operands[0]));
}

/** Uses Intel's extension, since the standard shuffle would need SPIR-V 1.3. */
function shuffle(writer: FunctionWriter, { type, operands }: Instruction): number {
  writer.sections.require(Capability.SubgroupShuffleINTEL, 'SPV_INTEL_subgroups');
  return writer.emit(Op.SubgroupShuffleINTEL, type, writer.ids(operands));
}

function printf(writer: FunctionWriter, { operands, attributes }: Instruction): undefined {
  const text = Buffer.from(`${attributes.format}\0`);
  const format = Object.assign(new Global('format', 'constant*', text.length, 1), { initialiser: text });
  writer.extended(OpenclStd.printf, 'i32', writer.ids([format, ...operands]));
}

export const EFFECT_RULES: Partial<Record<Operation, Rule>> = {
  builtin,
  alloca,
  load,
  store,
  atomic,
  compareExchange,
  fence,
  barrier,
  collective,
  shuffle,
  printf,
};
