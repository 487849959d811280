/** PTX for ids, barriers and exchanges between threads. A subgroup is an aligned run of a warp's lanes. */
import type { Instruction } from '../../../ir/ir.js';
import { WARP_SIZE } from '../launch.js';
import { type Context, LOCAL_MEMORY, type Rule, type Rules } from './context.js';
import { classOf } from './writer.js';

const SPECIAL_REGISTERS: Readonly<Record<string, string>> = { localId: '%tid', groupId: '%ctaid', localSize: '%ntid' };

function firstLane({ out, subgroupSize }: Context): string {
  return out.compute('b32', 'and.b32', out.compute('b32', 'mov.u32', '%laneid'), WARP_SIZE - subgroupSize);
}

/** Before sm_70, a mask must name exactly the lanes that are running together, and so none that has left after a fault. */
export const FIRST_WAITING_ARCHITECTURE = 70;

function subgroupMask(context: Context): string | number {
  const { out, subgroupSize, architecture } = context;
  if (architecture < FIRST_WAITING_ARCHITECTURE) return out.compute('b32', 'activemask.b32');
  return subgroupSize === WARP_SIZE ? -1 : out.compute('b32', 'shl.b32', 2 ** subgroupSize - 1, firstLane(context));
}

/** The lanes that an exchange waits for. Where some may have gone another way, waiting for them could never end. */
function members({ block, attributes }: Instruction, context: Context): string | number {
  const waitsForAll = context.convergent.has(block) && !attributes.neverWaits;
  const canWait = context.architecture >= FIRST_WAITING_ARCHITECTURE;
  return waitsForAll && canWait ? -1 : context.out.compute('b32', 'activemask.b32');
}

const builtin: Rule = (instruction, { out, subgroupSize }) => {
  const { name, axis } = instruction.attributes;
  const result = out.of(instruction);
  if (name === 'localBase') return out.write('mov.u32', result, LOCAL_MEMORY);
  if (name === 'subgroupLocalId')
    return out.write('and.b32', result, out.compute('b32', 'mov.u32', '%laneid'), subgroupSize - 1);
  out.write('cvt.u64.u32', result, out.compute('b32', 'mov.u32', `${SPECIAL_REGISTERS[name!]}.${'xyz'[axis!]}`));
};

const shuffle: Rule = (instruction, context) => {
  const { out, subgroupSize } = context;
  const [value, lane] = instruction.operands;
  const [result, source, mask] = [out.of(instruction), out.inRegister(value), members(instruction, context)];
  const segments = ((WARP_SIZE - subgroupSize) << 8) | (WARP_SIZE - 1);
  const exchange = (word: string) => out.compute('b32', 'shfl.sync.idx.b32', word, out.of(lane), segments, mask);
  const kind = classOf(value.type);
  if (kind === 'pred')
    return out.write('setp.ne.b32', result, exchange(out.compute('b32', 'selp.b32', 1, 0, source)), 0);
  if (kind === 'b32') return out.write('mov.b32', result, exchange(source));
  const halves = [source, out.compute('b64', 'shr.b64', source, 32)].map((half) =>
    out.compute('b32', 'cvt.u32.u64', half),
  );
  out.write('mov.b64', result, `{${halves.map(exchange).join(', ')}}`);
};

const ballot: Rule = (instruction, context) => {
  const { out, subgroupSize } = context;
  const warp = out.compute(
    'b32',
    'vote.sync.ballot.b32',
    out.of(instruction.operands[0]),
    members(instruction, context),
  );
  const own = subgroupSize === WARP_SIZE ? warp : out.compute('b32', 'bfe.u32', warp, firstLane(context), subgroupSize);
  out.write('cvt.u64.u32', out.of(instruction), own);
};

export const THREADS: Rules = {
  builtin,
  shuffle,
  ballot,
  // Unlike `bar.sync`, this does not promise that a warp's threads arrive together: some may be on their way to an exit.
  // Before sm_70 the two are the same, and NVIDIA's assembler gathers the threads that have not left ahead of it.
  barrier: ({ attributes }, context) => {
    if (attributes.scope === 'subgroup') context.out.write('bar.warp.sync', subgroupMask(context));
    else context.out.write('barrier.sync', 0);
  },
};
