/** The types that work-group and subgroup instructions take and give. */
import { type Combiner, forCombiners } from '../counterparts.js';
import { Op, StorageClass } from '../generated/enums.js';
import { elementOf, sameType } from '../types.js';
import {
  bool,
  bools,
  both,
  component,
  event,
  expectation,
  floats,
  int,
  int32,
  ints,
  lanes,
  like,
  nothing,
  numbers,
  ofBits,
  ofLanes,
  pointer,
  pointerTo,
  rule,
  rulesFor,
  type Subject,
  same,
  scope,
  writable,
} from './expectations.js';

const ballot = both(both(ints, ofBits(32)), ofLanes(4));

/** The last operand is a cluster's size. */
const combining = ({ values }: Combiner) => rule({ ints, floats, bools }[values], [scope, 'literal', same, int]);

const asyncCopy = rule(event, [scope, pointerTo(numbers), pointer, int, like(3), event], (subject: Subject) => {
  const storages = [subject.type(1), subject.type(2)].map((type) => type.kind === 'pointer' && type.storage);
  const isBetween = storages.includes(StorageClass.Workgroup) && storages.includes(StorageClass.CrossWorkgroup);
  subject.require(isBetween, 'it must copy between local and global memory');
  subject.require(sameType(subject.pointee(1), subject.pointee(2)), 'its pointers have different pointees');
});

const ofThePointee = expectation("with the pointer's pointee as its component", (type, subject) => {
  return sameType(elementOf(type), subject.pointee(0));
});

const OTHER_RULES = rulesFor(Op, [
  ['GroupAsyncCopy', asyncCopy],
  ['GroupWaitEvents', rule(nothing, [scope, int32, pointer])],
  ['GroupAll GroupAny GroupNonUniformAll GroupNonUniformAny GroupNonUniformElect', rule(bool, [scope, bool])],
  ['GroupBroadcast', rule(lanes, [scope, same, both(ints, ofLanes(1, 2, 3))])],
  ['GroupNonUniformAllEqual', rule(bool, [scope, lanes])],
  [
    `GroupNonUniformBroadcast GroupNonUniformBroadcastFirst GroupNonUniformShuffle GroupNonUniformShuffleXor
     GroupNonUniformShuffleUp GroupNonUniformShuffleDown GroupNonUniformRotateKHR`,
    rule(lanes, [scope, same, int, int]),
  ],
  ['GroupNonUniformBallot', rule(ballot, [scope, bool])],
  ['GroupNonUniformInverseBallot GroupNonUniformBallotBitExtract', rule(bool, [scope, ballot, int])],
  ['GroupNonUniformBallotBitCount', rule(int, [scope, 'literal', ballot])],
  ['GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB', rule(int, [scope, ballot])],
  ['SubgroupShuffleINTEL SubgroupShuffleXorINTEL', rule(numbers, [same, int32])],
  ['SubgroupShuffleDownINTEL SubgroupShuffleUpINTEL', rule(numbers, [same, same, int32])],
  ['SubgroupBlockReadINTEL', rule(ints, [pointerTo(component)])],
  ['SubgroupBlockWriteINTEL', rule(nothing, [both(pointer, writable), both(ints, ofThePointee)])],
]);

export const GROUP_RULES = {
  ...forCombiners('uniform', combining),
  ...forCombiners('nonUniform', combining),
  ...OTHER_RULES,
};
