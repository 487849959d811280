/** Checks that names, decorations and entry points refer to things of the right kind. */
import { BUILT_INS_WITH_AXES, NUMERIC_CONVERSIONS } from '../counterparts.js';
import type { Declarations } from '../declarations.js';
import { BuiltIn, Decoration, FunctionParameterAttribute, Op } from '../generated/enums.js';
import { nameOf } from '../names.js';
import { endOfString, invalidInstruction, type SpirvInstruction } from '../read.js';
import { elementOf, isData, lanesOf, type SpirvType } from '../types.js';
import { isAlignment } from './memory-rules.js';

interface Target {
  definition: SpirvInstruction;
  /** Of a function, its result. */
  type: SpirvType;
}

/** Gives what is wrong, if anything. */
type DecorationRule = (target: Target, operands: readonly number[]) => string | false;

function onlyOn(what: string, ...opcodes: number[]): DecorationRule {
  return ({ definition }) => !opcodes.includes(definition.opcode) && `it is only for ${what}`;
}

const WITH_AXES = [...Object.values(BUILT_INS_WITH_AXES), BuiltIn.EnqueuedWorkgroupSize];

const builtin: DecorationRule = ({ definition, type }, [which]) => {
  if (definition.opcode === Op.UntypedVariableKHR) return false;
  if (definition.opcode !== Op.Variable || type.kind !== 'pointer') return 'it is only for variables';
  const isMask = which >= BuiltIn.SubgroupEqMask && which <= BuiltIn.SubgroupLtMask;
  const count = WITH_AXES.includes(which) ? 3 : isMask ? 4 : 1;
  const fits = elementOf(type.pointee).kind === 'int' && lanesOf(type.pointee) === count;
  return !fits && `${nameOf(BuiltIn, which)} is ${count === 1 ? 'an integer' : `a vector of ${count} integers`}`;
};

const parameterAttribute: DecorationRule = ({ definition, type }, [attribute]) => {
  const { Zext, Sext, ByVal, Sret } = FunctionParameterAttribute;
  if (definition.opcode !== Op.FunctionParameter && definition.opcode !== Op.Function)
    return 'it is only for parameters';
  if (type.kind === 'foreign' || type.kind === 'handle') return false;
  if (attribute === Zext || attribute === Sext) {
    return !['int', 'bool'].includes(elementOf(type).kind) && 'only integers are extended';
  }
  if (attribute !== ByVal && attribute !== Sret) return false;
  const fits = definition.opcode === Op.FunctionParameter && type.kind === 'pointer' && isData(type.pointee);
  return !fits && 'it is only for parameters that point to a value';
};

const CONVERSIONS = [...NUMERIC_CONVERSIONS.keys()];
const UNSATURATED = CONVERSIONS.filter((opcode) => !NUMERIC_CONVERSIONS.get(opcode)!.saturate);
const ROUNDING = [Op.FAdd, Op.FSub, Op.FMul, Op.FDiv, Op.ExtInst];
const WRAPPING = [Op.IAdd, Op.ISub, Op.IMul, Op.ShiftLeftLogical, Op.SNegate, Op.ExtInst, Op.SpecConstantOp];

const DECORATION_RULES: Readonly<Record<number, DecorationRule | undefined>> = {
  [Decoration.BuiltIn]: builtin,
  [Decoration.FuncParamAttr]: parameterAttribute,
  [Decoration.SpecId]: onlyOn(
    'scalar specialization constants',
    Op.SpecConstant,
    Op.SpecConstantTrue,
    Op.SpecConstantFalse,
  ),
  [Decoration.LinkageAttributes]: onlyOn('functions and variables', Op.Function, Op.Variable, Op.UntypedVariableKHR),
  [Decoration.CPacked]: onlyOn('structs', Op.TypeStruct),
  [Decoration.SaturatedConversion]: onlyOn('conversions', ...CONVERSIONS),
  [Decoration.FPRoundingMode]: onlyOn('conversions and arithmetic', ...UNSATURATED, ...ROUNDING),
  [Decoration.NoSignedWrap]: onlyOn('integer arithmetic', ...WRAPPING),
  [Decoration.NoUnsignedWrap]: onlyOn('integer arithmetic', ...WRAPPING),
  [Decoration.Alignment]: (_, [alignment]) =>
    !isAlignment(alignment) && `${alignment} is not a power of two below 2^30`,
};

/** Looks at what each id ends up with, so that decorations which come through a group are checked too. */
function checkDecorations(declarations: Declarations): void {
  const { module } = declarations;
  for (const [id, decoration, operands] of module.allDecorations()) {
    const definition = module.definition(id);
    if (definition.opcode === Op.DecorationGroup) continue;
    const problem = DECORATION_RULES[decoration]?.({ definition, type: declarations.type(definition.type) }, operands);
    if (problem)
      throw invalidInstruction(definition, `it has the decoration ${nameOf(Decoration, decoration)}, but ${problem}`);
  }
}

export function checkAnnotations(declarations: Declarations): void {
  const { module } = declarations;
  const expectKind = (user: SpirvInstruction, id: number, what: string, ...opcodes: number[]): void => {
    if (!opcodes.includes(module.definition(id).opcode)) throw invalidInstruction(user, `%${id} is not ${what}`);
  };
  for (const instruction of module.binary.instructions) {
    const { opcode, operands } = instruction;
    if (opcode === Op.Line) {
      expectKind(instruction, operands[0], 'a string', Op.String);
    } else if (opcode === Op.Source && operands.length > 2) {
      expectKind(instruction, operands[2], 'a string', Op.String);
    } else if (opcode === Op.GroupDecorate || opcode === Op.GroupMemberDecorate) {
      expectKind(instruction, operands[0], 'a decoration group', Op.DecorationGroup);
    } else if (opcode === Op.EntryPoint) {
      const variables = operands.slice(endOfString(operands, 2));
      for (const id of variables) expectKind(instruction, id, 'a variable', Op.Variable, Op.UntypedVariableKHR);
    } else if (opcode === Op.MemberName || opcode === Op.MemberDecorate || opcode === Op.MemberDecorateString) {
      const struct = declarations.type(operands[0]);
      if (struct.kind === 'struct' && operands[1] < struct.members.length) continue;
      throw invalidInstruction(instruction, `%${operands[0]} is not a struct with a member ${operands[1]}`);
    }
  }
  checkDecorations(declarations);
}
