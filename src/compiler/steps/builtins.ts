/** Ids and sizes: those that others determine, and the ranges of the rest. */

import { unitAxisOf } from '../../core/axes.js';
import type { ParameterRole, Signature } from '../../core/signature.js';
import type { Builder } from '../../ir/builder.js';
import { withCallees } from '../../ir/calls.js';
import { expandInstructions, replaceUses } from '../../ir/edit.js';
import { groupSize, linearLocalId } from '../../ir/ids.js';
import {
  Constant,
  type Func,
  type Instruction,
  type Parameter,
  type Range,
  sourceOf,
  type Value,
} from '../../ir/ir.js';
import type { BuiltinName } from '../../ir/operations.js';
import type { Target } from '../lowered.js';

const SMALL_LIMIT = 2 ** 31;

const SUBGROUP_BUILTINS: Partial<Record<BuiltinName, (builder: Builder, width: number) => Value>> = {
  subgroupMaxSize: (_, width) => new Constant('i32', width),
  subgroupId: (builder, width) => builder.op('udiv', linearLocalId(builder, 'i32'), width),
  subgroupCount: (builder, width) => builder.op('udiv', builder.op('add', groupSize(builder, 'i32'), width - 1), width),
  subgroupSize: (builder, width) => {
    const first = builder.op('mul', builder.op('udiv', linearLocalId(builder, 'i32'), width), width);
    return builder.op('umin', builder.op('sub', groupSize(builder, 'i32'), first), width);
  },
};

/** Leaves `subgroupLocalId` as the only subgroup built-in. */
export function lowerSubgroupBuiltins(func: Func, width: number): void {
  expandInstructions(func, ({ op, attributes }, builder) => {
    return op === 'builtin' ? SUBGROUP_BUILTINS[attributes.name as BuiltinName]?.(builder, width) : undefined;
  });
}

/** Records on each built-in what the launch guarantees of it. */
export function boundBuiltins(func: Func, { maxGroupSize, subgroupSize }: Target, small: boolean): void {
  const required = func.entryPoint?.requiredGroupSize;
  const bound = (instruction: Instruction) => {
    const { op, type, attributes } = instruction;
    if (op !== 'builtin' || (type !== 'i32' && type !== 'i64')) return undefined;
    const size = required?.[attributes.axis!];
    if (size !== undefined && attributes.name === 'localSize') return new Constant(type, size);
    const limits: Partial<Record<BuiltinName, number>> = {
      localId: size ?? maxGroupSize,
      localSize: maxGroupSize + 1,
      dimensions: 4,
      subgroupLocalId: subgroupSize,
    };
    const below = limits[attributes.name as BuiltinName] ?? (small ? SMALL_LIMIT : undefined);
    if (below !== undefined) instruction.attributes = { ...attributes, below };
    return undefined;
  };
  for (const each of withCallees(func)) expandInstructions(each, bound);
}

export function parametersWithRole(func: Func, signature: Signature, ...roles: ParameterRole['role'][]): Parameter[] {
  const { sources } = func.entryPoint!;
  return func.parameters.filter(
    ({ type }, index) => type === 'i64' && roles.includes(signature.parameters[sources[index].parameter]?.role),
  );
}

/** Takes away the choice at each store into an array of u8, for launches in which none clamps. */
export function assumeNoClamping(func: Func, signature: Signature): void {
  const flags = parametersWithRole(func, signature, 'clamps');
  if (flags.length > 0) replaceUses(func, new Map(flags.map((flag) => [flag, new Constant('i64', 0)])));
}

/** Puts 1 in the place of each stride that a launch's `unitAxes` name, so that neighbours in memory are seen to be such. */
export function assumeUnitStrides(func: Func, signature: Signature, unitAxes: number): void {
  let place = 0;
  const units = signature.args.map((each) =>
    each.kind === 'array' && each.rank ? unitAxisOf(unitAxes, place++, each.rank) : undefined,
  );
  const strides = parametersWithRole(func, signature, 'stride').filter((stride) => {
    const role = signature.parameters[sourceOf(func, stride).index];
    return role.role === 'stride' && role.axis === units[role.argument];
  });
  if (strides.length > 0) replaceUses(func, new Map(strides.map((stride) => [stride, new Constant('i64', 1)])));
}

/** Records the ranges of the lengths, sizes, strides and extents that a TypeScript kernel is given. */
export function boundParameters(func: Func, signature: Signature, small: boolean): void {
  const range: Range = [0n, BigInt(small ? SMALL_LIMIT - 1 : Number.MAX_SAFE_INTEGER)];
  for (const parameter of parametersWithRole(func, signature, 'length', 'size', 'stride', 'extent'))
    parameter.range = range;
}
