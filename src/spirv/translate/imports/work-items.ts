/** Functions that give a work-item's ids and sizes. */
import { Constant } from '../../../ir/ir.js';
import { BuiltIn } from '../../generated/enums.js';
import { vectorType } from '../../types.js';
import { builtinNamed, readBuiltin } from '../builtins.js';
import { chooseLane } from '../composites.js';
import { i32, laneType } from '../scalars.js';
import { type Family, lookUp } from './call.js';

const FUNCTIONS: Readonly<Record<string, number>> = {
  get_work_dim: BuiltIn.WorkDim,
  get_global_id: BuiltIn.GlobalInvocationId,
  get_local_id: BuiltIn.LocalInvocationId,
  get_group_id: BuiltIn.WorkgroupId,
  get_global_size: BuiltIn.GlobalSize,
  get_local_size: BuiltIn.WorkgroupSize,
  get_enqueued_local_size: BuiltIn.EnqueuedWorkgroupSize,
  get_num_groups: BuiltIn.NumWorkgroups,
  get_global_offset: BuiltIn.GlobalOffset,
  get_global_linear_id: BuiltIn.GlobalLinearId,
  get_local_linear_id: BuiltIn.LocalInvocationIndex,
  get_sub_group_id: BuiltIn.SubgroupId,
  get_sub_group_local_id: BuiltIn.SubgroupLocalInvocationId,
  get_sub_group_size: BuiltIn.SubgroupSize,
  get_max_sub_group_size: BuiltIn.SubgroupMaxSize,
  get_num_sub_groups: BuiltIn.NumSubgroups,
  get_enqueued_num_sub_groups: BuiltIn.NumEnqueuedSubgroups,
  get_sub_group_eq_mask: BuiltIn.SubgroupEqMask,
  get_sub_group_ge_mask: BuiltIn.SubgroupGeMask,
  get_sub_group_gt_mask: BuiltIn.SubgroupGtMask,
  get_sub_group_le_mask: BuiltIn.SubgroupLeMask,
  get_sub_group_lt_mask: BuiltIn.SubgroupLtMask,
};

/** Past the third axis these are 1, and the others 0. */
const SIZES: readonly number[] = [
  BuiltIn.GlobalSize,
  BuiltIn.WorkgroupSize,
  BuiltIn.EnqueuedWorkgroupSize,
  BuiltIn.NumWorkgroups,
];

/** The axis is an argument, or ends the name as in `__spirv_WorkgroupId_x`. */
export const workItemFunctions: Family = (call) => {
  const { context, resultType } = call;
  const [, stem = call.name, letter] = /^(__spirv_.*)_([xyz])$/.exec(call.name) ?? [];
  const builtin = lookUp(FUNCTIONS, stem) ?? builtinNamed(stem);
  if (builtin === undefined) return undefined;
  const { builder } = context;
  if (!letter && call.args.length === 0)
    return context.temporary(resultType, readBuiltin(builder, builtin, resultType));

  if (resultType.kind !== 'int') throw call.misuse();
  const axis = letter ? i32('xyz'.indexOf(letter)) : call.integerArg(0);
  const lanes = readBuiltin(builder, builtin, vectorType(resultType, 3));
  const beyond = new Constant(laneType(resultType), SIZES.includes(builtin) ? 1 : 0);
  return context.temporary(resultType, [chooseLane(builder, lanes, axis, beyond)]);
};
