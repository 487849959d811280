/** The types that accesses, atomics and image instructions take and give. */
import { Dim, Op, StorageClass } from '../generated/enums.js';
import { readMemoryOperands } from '../operands.js';
import { isComposite, memberOf, type SpirvType, sameType, typeName } from '../types.js';
import {
  bool,
  both,
  data,
  type Expectation,
  either,
  exactly,
  expectation,
  float,
  handle,
  int,
  int32,
  ints,
  like,
  nothing,
  numbers,
  ofLanes,
  pointer,
  pointerTo,
  type Rule,
  rule,
  rulesFor,
  type Subject,
  same,
  scope,
  semantics,
  writable,
} from './expectations.js';

const MOST_ALIGNMENT = 2 ** 29;

export function isAlignment(value: number): boolean {
  return value > 0 && value <= MOST_ALIGNMENT && (value & (value - 1)) === 0;
}

function memoryOperands(start: number): Rule {
  return (subject: Subject) => {
    for (const { alignment = 1 } of readMemoryOperands(subject.operands, start)) {
      subject.require(isAlignment(alignment), `its alignment of ${alignment} is not a power of two below 2^30`);
    }
  };
}

const target = both(pointerTo(data), writable);
const pointee = expectation("of the pointer's pointee type", (type, subject) => sameType(type, subject.pointee(0)));

function accessChain(firstIndex: number): Rule {
  return rule(pointer, [pointerTo(data)], (subject: Subject) => {
    const { result, operands } = subject;
    const base = subject.type(0);
    let type: SpirvType = subject.pointee(0);
    for (let index = 1; index < operands.length; index++) {
      subject.expect(index, int);
      if (index < firstIndex) continue;
      subject.require(isComposite(type), `it indexes into ${typeName(type)}`);
      const member = type.kind === 'struct' ? Number(subject.integer(index)) : 0;
      const exists = type.kind !== 'struct' || member < type.members.length;
      subject.require(exists, `%${operands[index]} is not a constant that names a member of ${typeName(type)}`);
      type = memberOf(type, member).type;
    }
    const keepsStorage = base.kind === 'pointer' && result.kind === 'pointer' && base.storage === result.storage;
    subject.require(keepsStorage, 'it changes the storage class');
    if (!sameType(result.pointee, type))
      subject.require(false, `it leads to ${typeName(type)}, which its result does not point to`);
  });
}

const variable = rule(pointerTo(data), ['literal'], (subject: Subject) => {
  const { result, operands } = subject;
  subject.require(result.kind === 'pointer' && result.storage === operands[0], "its storage class is not its type's");
  subject.require(result.storage !== StorageClass.Generic, 'no variable is in the generic storage class');
  if (operands.length > 1) subject.expect(1, exactly(result.pointee));
});

const privatePointer = expectation('a pointer to private memory', (type) => {
  return type.kind === 'pointer' && type.storage === StorageClass.Function;
});

const number = either(int, float);
const updated = both(pointerTo(same), writable);
const flag = both(pointerTo(int32), writable);

const image = handle(Op.TypeImage, 'an image');
const sampler = handle(Op.TypeSampler, 'a sampler');
const sampledImage = handle(Op.TypeSampledImage, 'a sampled image');
const texel = both(numbers, ofLanes(1, 4));

const COORDINATES: Readonly<Record<number, number | undefined>> = { [Dim['2D']]: 2, [Dim['3D']]: 3 };

const coordinate: Expectation = expectation(
  "a coordinate for each of the image's dimensions",
  (type, subject, index) => {
    const picture = subject.type(0);
    if (picture.kind !== 'handle' || !numbers.holds(type, subject, index)) return false;
    const [, dim, , arrayed] = picture.operands;
    return type.scalars >= (COORDINATES[dim] ?? 1) + arrayed;
  },
);

const ofTheImage = expectation('of the type of image that is sampled', (type, subject, index) => {
  const other = index < 0 ? subject.type(0) : subject.result;
  return type.kind === 'handle' && other.kind === 'handle' && type.operands.join() === other.operands.join();
});

export const MEMORY_RULES = rulesFor(Op, [
  ['Variable', variable],
  ['Load', rule(data, [pointerTo(same)], memoryOperands(1))],
  ['Store', rule(nothing, [target, pointee], memoryOperands(2))],
  ['CopyMemory', rule(nothing, [target, pointerTo(pointee)], memoryOperands(2))],
  ['CopyMemorySized', rule(nothing, [both(pointer, writable), pointer, int], memoryOperands(3))],
  ['AccessChain InBoundsAccessChain', accessChain(1)],
  ['PtrAccessChain InBoundsPtrAccessChain', accessChain(2)],
  ['PtrEqual PtrNotEqual', rule(bool, [pointer, like(0)])],
  ['PtrDiff', rule(int, [pointer, like(0)])],
  ['SizeOf', rule(int32, [pointerTo(data)])],
  ['LifetimeStart LifetimeStop', rule(nothing, [privatePointer])],

  ['AtomicLoad', rule(number, [pointerTo(same), scope, semantics])],
  ['AtomicStore', rule(nothing, [both(pointerTo(number), writable), scope, semantics, pointee])],
  ['AtomicExchange', rule(number, [updated, scope, semantics, same])],
  ['AtomicCompareExchange AtomicCompareExchangeWeak', rule(int, [updated, scope, semantics, semantics, same, same])],
  [
    `AtomicIIncrement AtomicIDecrement AtomicIAdd AtomicISub AtomicSMin AtomicUMin AtomicSMax AtomicUMax AtomicAnd
     AtomicOr AtomicXor`,
    rule(int, [updated, scope, semantics, same]),
  ],
  ['AtomicFAddEXT AtomicFMinEXT AtomicFMaxEXT', rule(float, [updated, scope, semantics, same])],
  ['AtomicFlagTestAndSet', rule(bool, [flag, scope, semantics])],
  ['AtomicFlagClear', rule(nothing, [flag, scope, semantics])],
  ['MemoryBarrier', rule(nothing, [scope, semantics])],
  ['ControlBarrier ControlBarrierArriveINTEL ControlBarrierWaitINTEL', rule(nothing, [scope, scope, semantics])],

  ['ConstantSampler', rule(sampler, [])],
  ['SampledImage', rule(sampledImage, [both(image, ofTheImage), sampler])],
  ['Image', rule(both(image, ofTheImage), [sampledImage])],
  ['ImageSampleExplicitLod', rule(texel, [sampledImage, coordinate, 'literal', float])],
  ['ImageRead', rule(texel, [image, coordinate])],
  ['ImageWrite', rule(nothing, [image, coordinate, texel])],
  ['ImageQueryFormat ImageQueryOrder ImageQueryLevels ImageQuerySamples', rule(int, [image])],
  ['ImageQuerySize ImageQuerySizeLod', rule(ints, [image, int])],
]);
