/** The types that arithmetic, conversions and composite instructions take and give. */
import { Op, StorageClass } from '../generated/enums.js';
import {
  elementOf,
  isComposite,
  lanesOf,
  memberAt,
  memberCount,
  memberOf,
  type SpirvType,
  sameType,
  widthOf,
} from '../types.js';
import {
  asMany,
  bool,
  bools,
  both,
  component,
  data,
  type Expectation,
  either,
  exactly,
  expectation,
  float,
  floats,
  int,
  int32,
  ints,
  like,
  nothing,
  numbers,
  pointer,
  type Rule,
  rule,
  rulesFor,
  type Subject,
  same,
  vector,
} from './expectations.js';

const UNDEFINED_COMPONENT = 0xffffffff;

const asManyInts = both(ints, asMany);
const asManyFloats = both(floats, asMany);
const composite = expectation('a vector, an array or a struct', isComposite);
const vectorOf = (lanes: Expectation) => both(lanes, expectation('that is a vector', vector.holds));
const ofResults = expectation("a vector of the result's components", (type, { result }) => {
  return type.kind === 'vector' && sameType(type.element, elementOf(result));
});
const otherWidth = expectation("and of another width than the result's", (type, { result }) => {
  return widthOf(type) !== widthOf(result);
});
const pairOfOperands = expectation('a struct of two values of the type of its operands', (type, subject) => {
  return (
    type.kind === 'struct' && type.members.length === 2 && type.members.every((m) => sameType(m.type, subject.type(0)))
  );
});

const GENERIC_SOURCES: readonly number[] = [
  StorageClass.CrossWorkgroup,
  StorageClass.Workgroup,
  StorageClass.Function,
  StorageClass.DeviceOnlyALTERA,
  StorageClass.HostOnlyALTERA,
  StorageClass.CodeSectionINTEL,
  // LLVM reaches built-in variables through generic pointers.
  StorageClass.Input,
];
const generic = expectation(
  'a generic pointer',
  (type) => type.kind === 'pointer' && type.storage === StorageClass.Generic,
);
const specific = expectation('a pointer to global, local or private memory', (type) => {
  return type.kind === 'pointer' && GENERIC_SOURCES.includes(type.storage);
});
const samePointee = expectation("with the result's pointee", (type, { result }) => {
  return type.kind === 'pointer' && result.kind === 'pointer' && sameType(type.pointee, result.pointee);
});

const bitcast = rule(either(numbers, pointer), [either(numbers, pointer)], (subject: Subject) => {
  const [from, to] = [subject.type(0), subject.result];
  const [fromBits, toBits] = [from, to].map((type) => widthOf(type) * lanesOf(type));
  subject.require(fromBits === toBits, `it casts ${fromBits} bits to ${toBits}`);
  const kinds = [from, to].map((type) => elementOf(type).kind);
  subject.require(!kinds.includes('pointer') || !kinds.includes('float'), 'it casts between a pointer and a float');
  const changesStorage = from.kind === 'pointer' && to.kind === 'pointer' && from.storage !== to.storage;
  subject.require(!changesStorage, 'it casts a pointer to another storage class');
});

/** One operand for each member. */
export const memberwise: Rule = rule(composite, [], (subject: Subject) => {
  const { result, operands } = subject;
  subject.require(
    isComposite(result) && operands.length === memberCount(result),
    'it needs one operand for each member',
  );
  for (const index of operands.keys()) {
    const { type } = memberOf(result, index);
    if (!sameType(subject.type(index), type)) subject.expect(index, exactly(type));
  }
});

const construct: Rule = (subject: Subject) => {
  if (subject.result.kind !== 'vector') return memberwise(subject);
  let count = 0;
  for (const index of subject.operands.keys()) {
    subject.expect(index, either(component, ofResults));
    count += lanesOf(subject.type(index));
  }
  subject.require(count === subject.result.count, `it gives ${count} of ${subject.result.count} components`);
};

/** The member that the literals after an operand lead to. */
function chosenMember(subject: Subject, index: number): SpirvType {
  const path = subject.operands.slice(index + 1);
  const member = path.length > 0 ? memberAt(subject.type(index), path) : undefined;
  subject.require(member !== undefined, `its indexes [${path.slice(0, 8)}] lead to no member`);
  return member.type;
}

const shuffle = rule(vector, [ofResults, ofResults], (subject: Subject) => {
  const picks = subject.operands.slice(2);
  const count = lanesOf(subject.type(0)) + lanesOf(subject.type(1));
  subject.require(picks.length === lanesOf(subject.result), 'it needs one index for each component of its result');
  const inRange = picks.every((pick) => pick < count || pick === UNDEFINED_COMPONENT);
  subject.require(inRange, `it picks a component past the ${count} that there are`);
});

const alikeInMemory = expectation("laid out as the result's type is", (type, { result }) => {
  return isComposite(type) && matchesLogically(type, result, new Map());
});

function matchesLogically(a: SpirvType, b: SpirvType, matched: Map<SpirvType, SpirvType>): boolean {
  if (sameType(a, b) || matched.get(a) === b) return true;
  matched.set(a, b);
  if (a.kind === 'array' && b.kind === 'array')
    return a.count === b.count && matchesLogically(a.element, b.element, matched);
  if (a.kind !== 'struct' || b.kind !== 'struct' || a.members.length !== b.members.length) return false;
  return a.members.every(({ type, offset }, index) => {
    return offset === b.members[index].offset && matchesLogically(type, b.members[index].type, matched);
  });
}

const dotOperand = either(int32, vectorOf(ints));
const integerDot = (third: Expectation | 'literal') =>
  rule(int, [dotOperand, like(0), third], (subject: Subject) => {
    const componentBytes = subject.type(0).kind === 'vector' ? elementOf(subject.type(0)).size : 1;
    subject.require(subject.result.size >= componentBytes, "its result is narrower than its operands' components");
  });

export const VALUE_RULES = rulesFor(Op, [
  ['SNegate Not BitReverse', rule(ints, [same])],
  ['IAdd ISub IMul UDiv SDiv UMod SRem SMod BitwiseOr BitwiseXor BitwiseAnd', rule(ints, [same, same])],
  ['ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical', rule(ints, [same, asManyInts])],
  ['BitFieldInsert', rule(ints, [same, same, int, int])],
  ['BitFieldSExtract BitFieldUExtract', rule(ints, [same, int, int])],
  ['BitCount', rule(ints, [asManyInts])],
  ['IAddCarry ISubBorrow UMulExtended SMulExtended', rule(pairOfOperands, [ints, like(0)])],
  ['SDot UDot SUDot', integerDot('literal')],
  ['SDotAccSat UDotAccSat SUDotAccSat', integerDot(same)],

  ['FNegate FAdd FSub FMul FDiv FRem FMod FmaKHR ArithmeticFenceEXT', rule(floats, [same, same, same])],
  ['VectorTimesScalar', rule(vectorOf(floats), [same, component])],
  ['Dot', rule(float, [ofResults, like(0)])],

  ['Any All', rule(bool, [ofResults])],
  ['LogicalNot LogicalEqual LogicalNotEqual LogicalOr LogicalAnd', rule(bools, [same, same])],
  [
    `IEqual INotEqual UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual ULessThan SLessThan ULessThanEqual
     SLessThanEqual`,
    rule(bools, [asManyInts, like(0)]),
  ],
  [
    `IsNan IsInf IsFinite IsNormal SignBitSet LessOrGreater Ordered Unordered FOrdEqual FUnordEqual FOrdNotEqual
     FUnordNotEqual FOrdLessThan FUnordLessThan FOrdGreaterThan FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual
     FOrdGreaterThanEqual FUnordGreaterThanEqual`,
    rule(bools, [asManyFloats, like(0)]),
  ],
  ['Select', rule(data, [either(bool, both(bools, asMany)), same, same])],

  ['ConvertFToU ConvertFToS', rule(ints, [asManyFloats])],
  ['ConvertSToF ConvertUToF', rule(floats, [asManyInts])],
  ['UConvert SConvert', rule(ints, [both(asManyInts, otherWidth)])],
  ['FConvert', rule(floats, [both(asManyFloats, otherWidth)])],
  ['SatConvertSToU SatConvertUToS', rule(ints, [asManyInts])],
  ['ConvertPtrToU', rule(int, [pointer])],
  ['ConvertUToPtr', rule(pointer, [int])],
  ['PtrCastToGeneric', rule(generic, [both(specific, samePointee)])],
  ['GenericCastToPtr', rule(specific, [both(generic, samePointee)])],
  [
    'GenericCastToPtrExplicit',
    rule(specific, [both(generic, samePointee)], (subject: Subject) => {
      const { result, operands } = subject;
      subject.require(
        result.kind === 'pointer' && result.storage === operands[1],
        "its storage class is not its result's",
      );
    }),
  ],
  ['PtrCastToCrossWorkgroupALTERA CrossWorkgroupCastToPtrALTERA', rule(specific, [both(specific, samePointee)])],
  ['GenericPtrMemSemantics', rule(int32, [generic])],
  ['Bitcast', bitcast],

  ['Undef PoisonKHR', rule(data, [])],
  ['CopyObject FreezeKHR', rule(data, [same])],
  ['ExpectKHR', rule(either(ints, bools), [same, same])],
  ['AssumeTrueKHR', rule(nothing, [bool])],
  ['CopyLogical', rule(composite, [alikeInMemory])],
  ['CompositeConstruct', construct],
  [
    'CompositeExtract',
    rule(data, [composite], (subject: Subject) => {
      subject.require(sameType(chosenMember(subject, 0), subject.result), "the member does not have the result's type");
    }),
  ],
  ['CompositeInsert', rule(composite, [data, same], (subject) => subject.expect(0, exactly(chosenMember(subject, 1))))],
  ['VectorExtractDynamic', rule(either(either(int, float), bool), [ofResults, int])],
  ['VectorInsertDynamic', rule(vector, [same, component, int])],
  ['VectorShuffle', shuffle],
]);
