import { Builder } from '../../../ir/builder.js';
import { expandInstructions, instructionsOf, prepend } from '../../../ir/edit.js';
import { Constant, type Func, type Instruction, type Parameter, type Value } from '../../../ir/ir.js';
import type { BuiltinName } from '../../../ir/operations.js';
import { NO_SIGNED_WRAP } from '../../../ir/rules/rule.js';
import type { IntegerType, Type } from '../../../ir/types.js';
import { type LaunchFacts, LaunchHeader, MAX_THREADS } from '../launch.js';

const AXES = [0, 1, 2];
const REGISTER_LIMITS = { localId: MAX_THREADS, localSize: MAX_THREADS + 1, groupId: 2 ** 31 };

export interface GeometryOptions {
  small: boolean;
  /** Whether the grid may have more threads than work-items. */
  guarded: boolean;
  facts?: LaunchFacts;
}

/** Builds each id and size once, in the entry block. */
class Geometry {
  private readonly builder: Builder;
  private readonly facts: LaunchFacts | undefined;
  private readonly type: IntegerType;
  private readonly fields = new Map<number, Parameter>();

  constructor(builder: Builder, { small, facts }: GeometryOptions) {
    this.builder = builder;
    this.facts = facts;
    this.type = small ? 'i32' : 'i64';
    const entryPoint = builder.func.entryPoint!;
    const header = { kind: 'value', size: LaunchHeader.bytes, alignment: 8 } as const;
    builder.func.entryPoint = {
      ...entryPoint,
      parameters: [...entryPoint.parameters, header],
      sources: [...entryPoint.sources],
    };
  }

  builtin(name: BuiltinName, axis: number): Value | undefined {
    if (name === 'dataBase' || name === 'printBuffer') return this.field(LaunchHeader[name], 'global*');
    if (name === 'dimensions') return this.field(LaunchHeader.dimensions, 'i32');
    const narrow = this.narrow(name, axis);
    return narrow && this.builder.resize(narrow, 'i64', true);
  }

  isInsideGrid(): Value {
    const inside = AXES.map((axis) => this.builder.op('slt', this.index(axis), this.size('globalSize', axis)));
    return inside.reduce((a, b) => this.builder.op('and', a, b));
  }

  size(name: 'globalSize' | 'groupCount', axis: number): Value {
    if (this.isUnused(axis)) return new Constant(this.type, 1);
    return this.count(LaunchHeader[name], axis);
  }

  private narrow(name: BuiltinName, axis: number): Value | undefined {
    switch (name) {
      case 'globalId':
        return this.builder.opWith('add', NO_SIGNED_WRAP, this.index(axis), this.start('globalOffset', axis));
      case 'groupId':
        return this.groupId(axis);
      case 'localId':
      case 'localSize':
        return this.register(name, axis);
      case 'globalSize':
      case 'groupCount':
        return this.size(name, axis);
      case 'globalOffset':
        return this.start(name, axis);
      default:
        return undefined;
    }
  }

  /** The global id, less the offset. */
  private index(axis: number): Value {
    const first = this.builder.opWith('mul', NO_SIGNED_WRAP, this.groupId(axis), this.register('localSize', axis));
    return this.builder.opWith('add', NO_SIGNED_WRAP, first, this.register('localId', axis));
  }

  private groupId(axis: number): Value {
    return this.builder.opWith('add', NO_SIGNED_WRAP, this.register('groupId', axis), this.start('firstGroup', axis));
  }

  private start(name: 'globalOffset' | 'firstGroup', axis: number): Value {
    return this.facts ? new Constant(this.type, 0) : this.count(LaunchHeader[name], axis);
  }

  private isUnused(axis: number): boolean {
    return this.facts !== undefined && axis >= this.facts.dimensions;
  }

  private register(name: 'localId' | 'groupId' | 'localSize', axis: number): Value {
    if (this.isUnused(axis)) return new Constant(this.type, name === 'localSize' ? 1 : 0);
    const size = this.facts?.groupSize?.[axis];
    if (size !== undefined && name === 'localSize') return new Constant(this.type, size);
    const below = size !== undefined && name === 'localId' ? size : REGISTER_LIMITS[name];
    return this.builder.resize(this.builder.emit('builtin', 'i64', [], { name, axis, below }), this.type, false);
  }

  private count(offset: number, axis: number): Value {
    const parameter = this.field(offset + 8 * axis, this.type);
    parameter.range = [0n, this.type === 'i32' ? 2n ** 31n - 1n : 2n ** 53n];
    return parameter;
  }

  private field(offset: number, type: Type): Parameter {
    let parameter = this.fields.get(offset);
    if (!parameter) {
      const { entry, entryPoint } = this.builder.func;
      parameter = entry.addParameter(type);
      entryPoint!.sources.push({ parameter: entryPoint!.parameters.length - 1, offset });
      this.fields.set(offset, parameter);
    }
    return parameter;
  }
}

/** Gives the parameter that holds the global size in x. */
export function lowerGeometry(func: Func, options: GeometryOptions): Value {
  const body = func.entry;
  prepend(func, () => {});
  const builder = new Builder(func, func.entry);
  const geometry = new Geometry(builder, options);
  const replacements = new Map<Instruction, Value | undefined>();
  for (const instruction of instructionsOf(func.blocks)) {
    const { name, axis = 0 } = instruction.attributes;
    if (instruction.op === 'builtin') replacements.set(instruction, geometry.builtin(name as BuiltinName, axis));
  }
  if (options.guarded) {
    const outside = func.addBlock();
    new Builder(func, outside).return();
    builder.branch(geometry.isInsideGrid(), body, outside);
  }
  expandInstructions(func, (instruction) => replacements.get(instruction));
  return geometry.size('globalSize', 0);
}
