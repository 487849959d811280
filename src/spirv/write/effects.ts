/** Memory, built-ins, and what work-items do together. */
import type { Instruction } from '../../ir/ir.js';
import type { AtomicOperation, BuiltinName, Scope as IrScope, Operation } from '../../ir/operations.js';
import { bytesOf } from '../../ir/types.js';
import {
  BuiltIn,
  Capability,
  Decoration,
  GroupOperation,
  LinkageType,
  MemoryAccess,
  MemorySemantics,
  Op,
  Scope,
  StorageClass,
} from '../generated/enums.js';
import type { FunctionWriter, Rule } from './function-writer.js';

const SCOPES: Readonly<Record<IrScope, number>> = {
  subgroup: Scope.Subgroup,
  group: Scope.Workgroup,
  device: Scope.Device,
  system: Scope.CrossDevice,
};

const BUILT_INS: Partial<Record<BuiltinName, keyof typeof BuiltIn>> = {
  globalId: 'GlobalInvocationId',
  localId: 'LocalInvocationId',
  groupId: 'WorkgroupId',
  globalSize: 'GlobalSize',
  localSize: 'WorkgroupSize',
  groupCount: 'NumWorkgroups',
  globalOffset: 'GlobalOffset',
  subgroupId: 'SubgroupId',
  subgroupLocalId: 'SubgroupLocalInvocationId',
  subgroupSize: 'SubgroupSize',
  subgroupCount: 'NumSubgroups',
};

const ATOMICS: Partial<Record<AtomicOperation, number>> = {
  add: Op.AtomicIAdd,
  sub: Op.AtomicISub,
  and: Op.AtomicAnd,
  or: Op.AtomicOr,
  xor: Op.AtomicXor,
  smin: Op.AtomicSMin,
  smax: Op.AtomicSMax,
  umin: Op.AtomicUMin,
  umax: Op.AtomicUMax,
  fadd: Op.AtomicFAddEXT,
  exchange: Op.AtomicExchange,
};

const COMBINERS: Partial<Record<Operation, number>> = {
  add: Op.GroupIAdd,
  fadd: Op.GroupFAdd,
  smin: Op.GroupSMin,
  smax: Op.GroupSMax,
  umin: Op.GroupUMin,
  umax: Op.GroupUMax,
  fmin: Op.GroupFMin,
  fmax: Op.GroupFMax,
};

const GROUP_OPERATIONS: Readonly<Record<string, number>> = {
  reduce: GroupOperation.Reduce,
  inclusiveScan: GroupOperation.InclusiveScan,
  exclusiveScan: GroupOperation.ExclusiveScan,
};

function scopeOf({ sections }: FunctionWriter, { attributes }: Instruction): number {
  return sections.word(SCOPES[attributes.scope!]);
}

/** The whole vector is loaded, since one Intel driver crashes on any other way to read it. It also goes by the name. */
function builtin(writer: FunctionWriter, { type, attributes: { name, axis } }: Instruction): number {
  const { sections } = writer;
  const builtIn = BUILT_INS[name as BuiltinName]!;
  const loaded = axis === undefined ? sections.type(type) : sections.declareType(Op.TypeVector, sections.type(type), 3);
  const variable = sections.once(`built-in ${builtIn}`, (id) => {
    sections.add(
      'declarations',
      Op.Variable,
      sections.declareType(Op.TypePointer, StorageClass.Input, loaded),
      id,
      StorageClass.Input,
    );
    sections.add('names', Op.Name, id, `__spirv_BuiltIn${builtIn}`);
    sections.require(Capability.Linkage);
    sections.decorate(id, Decoration.BuiltIn, BuiltIn[builtIn]);
    sections.decorate(id, Decoration.Constant);
    sections.decorate(id, Decoration.LinkageAttributes, `__spirv_BuiltIn${builtIn}`, LinkageType.Import);
  });
  writer.inputs.add(variable);
  const value = writer.emit(Op.Load, loaded, variable);
  return axis === undefined ? value : writer.emit(Op.CompositeExtract, type, value, axis);
}

function alloca(writer: FunctionWriter, { type, attributes }: Instruction): number {
  const variable = writer.variable(writer.memoryType(attributes.size!, attributes.alignment!));
  return writer.emit(Op.Bitcast, type, variable);
}

function load(writer: FunctionWriter, { type, operands: [pointer] }: Instruction): number {
  return writer.emit(Op.Load, type, writer.typedPointer(pointer, type), MemoryAccess.Aligned, bytesOf(type));
}

function store(writer: FunctionWriter, { operands: [pointer, value] }: Instruction): undefined {
  writer.perform(
    Op.Store,
    writer.typedPointer(pointer, value.type),
    writer.id(value),
    MemoryAccess.Aligned,
    bytesOf(value.type),
  );
}

/** The pointer, the scope and the semantics, with which every atomic instruction starts. */
function atomicPlace(writer: FunctionWriter, instruction: Instruction): number[] {
  const { type, operands } = instruction;
  if (type === 'i64') writer.sections.require(Capability.Int64Atomics);
  return [writer.typedPointer(operands[0], type), scopeOf(writer, instruction), writer.sections.word(0)];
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
  return writer.emit(ATOMICS[attributes.atomic!]!, type, place, value);
}

function compareExchange(writer: FunctionWriter, instruction: Instruction): number {
  const [expected, value] = instruction.operands.slice(1).map((operand) => writer.id(operand));
  const place = atomicPlace(writer, instruction);
  return writer.emit(Op.AtomicCompareExchange, instruction.type, place, writer.sections.word(0), value, expected);
}

function barrier(writer: FunctionWriter, instruction: Instruction): undefined {
  const scope = scopeOf(writer, instruction);
  const { SequentiallyConsistent, WorkgroupMemory, CrossWorkgroupMemory } = MemorySemantics;
  writer.perform(
    Op.ControlBarrier,
    scope,
    scope,
    writer.sections.word(SequentiallyConsistent | WorkgroupMemory | CrossWorkgroupMemory),
  );
}

function collective(writer: FunctionWriter, instruction: Instruction): number {
  const { type, operands, attributes } = instruction;
  writer.sections.require(Capability.Groups);
  const operation = GROUP_OPERATIONS[attributes.collective!];
  return writer.emit(
    COMBINERS[attributes.combine!]!,
    type,
    scopeOf(writer, instruction),
    operation,
    writer.id(operands[0]),
  );
}

/** The core instruction would need SPIR-V 1.3. */
function shuffle(writer: FunctionWriter, { type, operands }: Instruction): number {
  writer.sections.require(Capability.SubgroupShuffleINTEL, 'SPV_INTEL_subgroups');
  return writer.emit(
    Op.SubgroupShuffleINTEL,
    type,
    operands.map((operand) => writer.id(operand)),
  );
}

export const EFFECT_RULES: Partial<Record<Operation, Rule>> = {
  builtin,
  alloca,
  load,
  store,
  atomic,
  compareExchange,
  barrier,
  collective,
  shuffle,
};
