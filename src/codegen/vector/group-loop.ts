import { type Block, Constant, type Func, type Value } from '../../ir/ir.js';
import { Frame, Status } from '../lanes/frame.js';
import { FrameBuilder, int32 } from './frame-builder.js';
import type { Region } from './regions.js';

function returnWhen(builder: FrameBuilder, condition: Value, status: Value): void {
  const leave = builder.func.addBlock();
  const stay = builder.func.addBlock();
  builder.branch(condition, leave, stay);
  builder.within(leave, () => builder.return(status));
  builder.block = stay;
}

function runRegion(builder: FrameBuilder, { func }: Region): void {
  builder.emit('call', 'void', [], { callee: func });
}

/** Gives the one region that the work-items wait for after this one, or 0 if they have all exited. */
function findNextRegion(builder: FrameBuilder, { successors, isCertain }: Region): Value {
  if (isCertain) return int32(successors[0]);
  const flags = builder.read('i32', Frame.waitingBase);
  let next: Value = int32(0);
  let count: Value = int32(0);
  for (const successor of successors) {
    const waiting = builder.convert('zext', builder.read('i8', successor, flags), 'i32');
    builder.write(successor, new Constant('i8', 0), flags);
    next = builder.op('add', next, builder.op('mul', waiting, successor));
    count = builder.op('add', count, waiting);
  }
  if (successors.length > 1) returnWhen(builder, builder.op('ult', 1, count), int32(Status.barriersDiffer));
  return next;
}

/** Branches to the block that an index names, by halving. */
function dispatch(builder: FrameBuilder, index: Value, targets: readonly Block[], first = 0): void {
  if (targets.length === 1) {
    builder.jump(targets[0]);
    return;
  }
  const half = targets.length >> 1;
  const [low, high] = [builder.func.addBlock(), builder.func.addBlock()];
  builder.branch(builder.op('ult', index, first + half), low, high);
  builder.within(low, () => dispatch(builder, index, targets.slice(0, half), first));
  builder.within(high, () => dispatch(builder, index, targets.slice(half), first + half));
}

function runGroup(builder: FrameBuilder, regions: readonly Region[]): void {
  runRegion(builder, regions[0]);
  if (regions.length === 1) return;
  const choose = builder.func.addBlock();
  const index = choose.addParameter('i32');
  // No barrier leads to region 0, so its place stands for the end of the group.
  const targets = regions.map(() => builder.func.addBlock());
  builder.jump(choose, [findNextRegion(builder, regions[0])]);
  builder.within(choose, () => dispatch(builder, index, targets));
  for (let region = 1; region < regions.length; region++) {
    builder.block = targets[region];
    runRegion(builder, regions[region]);
    builder.jump(choose, [findNextRegion(builder, regions[region])]);
  }
  builder.block = targets[0];
}

function advanceGroupId(builder: FrameBuilder): void {
  let carry: Value = new Constant('i64', 1);
  for (const offset of [0, 8, 16]) {
    const id = builder.op('add', builder.read('i64', Frame.groupId + offset), carry);
    const wraps = builder.op('eq', id, builder.read('i64', Frame.groupCount + offset));
    builder.write(Frame.groupId + offset, builder.op('select', wraps, 0, id));
    carry = builder.op('select', wraps, new Constant('i64', 1), 0);
  }
}

/** The entry of a compiled kernel: it runs `Frame.groupsLeft` groups, from `Frame.groupId` on. */
export function buildGroupLoop(name: string, regions: readonly Region[]): Func {
  const builder = new FrameBuilder(name);
  const groupStart = builder.func.addBlock();
  builder.jump(groupStart);
  builder.block = groupStart;
  runGroup(builder, regions);
  returnWhen(builder, builder.op('ne', builder.read('i32', Frame.fault), 0), int32(Status.checkFailed));
  const left = builder.op('sub', builder.read('i32', Frame.groupsLeft), 1);
  builder.write(Frame.groupsLeft, left);
  returnWhen(builder, builder.op('sle', left, 0), int32(Status.done));
  advanceGroupId(builder);
  builder.jump(groupStart);
  return builder.func;
}
