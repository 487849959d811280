// Mutations of SPIR-V that keep its instructions whole. Each gives what stands in place of one instruction, or nothing
// if it does not apply there.
import { SIGNATURE_PREFIX } from '../../dist/core/signature.js';
import { encodeString } from '../../dist/spirv/encode.js';
import { Decoration, Op } from '../../dist/spirv/generated/enums.js';
import { INSTRUCTIONS, OPENCL_INSTRUCTIONS, OPERAND_KINDS } from '../../dist/spirv/generated/grammar.js';
import { endOfString, readString } from '../../dist/spirv/read.js';
import { EDGE_WORDS, mutateText } from './plain.js';
import { encode, idOperands } from './spirv-corpus.js';
import { mutateJson } from './values.js';

const OPCODES = Object.values(Op);
const FLOAT_WORDS = [0x7f800000, 0xff800000, 0x7fc00000, 0x3f800000, 0x7ff00000];
const CORE_DECORATIONS = Object.values(Decoration).filter((decoration) => decoration < 4471);

/** The operand at which an instruction's string starts. */
const STRING_AT = { [Op.String]: 0, [Op.Extension]: 0, [Op.ExtInstImport]: 0, [Op.Name]: 1, [Op.EntryPoint]: 2 };

/** What a mutation knows of its module. */
class Site {
  constructor(binary, random) {
    this.random = random;
    this.bound = binary.bound;
    this.all = binary.instructions;
    this.definitions = new Map(this.all.map((instruction) => [instruction.result, instruction]));
  }

  pickInstruction(test) {
    return this.random.pick(this.all.filter(test));
  }

  /** Those that are declared outside functions or come earlier in the same one. Most of them dominate `user`. */
  visibleFrom(user) {
    const before = this.all.slice(0, this.all.indexOf(user));
    const isFunction = ({ opcode }) => opcode === Op.Function;
    const [first, own] = [before.findIndex(isFunction), before.findLastIndex(isFunction)];
    return first < 0 ? before : before.toSpliced(first, own - first);
  }

  anyWord(old = 0) {
    const { random } = this;
    return random.pick([random.between(1, this.bound), old + 1, old - 1, random.pick(EDGE_WORDS)]) >>> 0;
  }

  /** A number near `number` whose row in the table has the same operands. Neighbours tend to take the same types. */
  alike(table, number) {
    const near = Array.from({ length: 24 }, (_, step) => number - 12 + step);
    return this.random.pick(near.filter((each) => each !== number && table[each]?.[0] === table[number][0]));
  }
}

const withOperand = (it, index, word) => word !== undefined && [{ ...it, operands: it.operands.with(index, word) }];

/** Another value of the same type, another type of the same kind, or another label. */
function swapId(it, site) {
  const index = site.random.pick(idOperands(it, site.definitions));
  const old = site.definitions.get(it.operands[index]);
  if (index === undefined || !old) return false;
  const isAlike = (other) => other !== old && (old.type ? other.type === old.type : other.opcode === old.opcode);
  const candidates = old.opcode === Op.Label || it.opcode === Op.Phi ? site.all : site.visibleFrom(it);
  return withOperand(it, index, site.random.pick(candidates.filter(isAlike))?.result);
}

function swapOperation(it, site) {
  if (it.opcode === Op.ExtInst) return withOperand(it, 1, site.alike(OPENCL_INSTRUCTIONS, it.operands[1]));
  const opcode = site.alike(INSTRUCTIONS, it.opcode);
  return opcode !== undefined && [{ ...it, opcode }];
}

function changeLiteral(it, site) {
  const { random } = site;
  const ids = idOperands(it, site.definitions);
  const index = random.pick([...it.operands.keys()].filter((each) => !ids.includes(each)));
  if (index === undefined || it.opcode in STRING_AT) return false;
  const old = it.operands[index];
  const flipped = (old ^ (1 << random.between(0, 9))) >>> 0;
  return withOperand(it, index, random.pick([site.anyWord(old), flipped, random.between(0, 8)]));
}

function changeConstant(it, { random }) {
  if (it.opcode !== Op.Constant) return false;
  const words = random.pick([EDGE_WORDS, EDGE_WORDS, FLOAT_WORDS, [...Buffer.from('%vhlsdf.*9')]]);
  return withOperand(it, random.between(0, it.operands.length - 1), random.pick(words));
}

function changeString(it, { random }) {
  const isLinkage = it.opcode === Op.Decorate && it.operands[1] === Decoration.LinkageAttributes;
  const start = isLinkage ? 2 : STRING_AT[it.opcode];
  if (start === undefined) return false;
  const old = readString(it.operands, start);
  const text = old.startsWith(SIGNATURE_PREFIX)
    ? SIGNATURE_PREFIX + JSON.stringify(mutateJson(JSON.parse(old.slice(SIGNATURE_PREFIX.length)), random))
    : mutateText(old, random, ['Dv4_', 'PU3AS1', 'S_', 'f', 'i', 'm', 'Dh', 'llvm.']);
  const after = it.operands.slice(endOfString(it.operands, start));
  return [{ ...it, operands: [...it.operands.slice(0, start), ...encodeString(text.slice(0, 20_000)), ...after] }];
}

function addDecoration(it, site) {
  if (it.opcode !== Op.Decorate) return false;
  const decoration = site.random.pick(CORE_DECORATIONS);
  const parameters = OPERAND_KINDS.Decoration.rows[decoration][0] ? [site.random.between(0, 8)] : [];
  const { result } = site.pickInstruction((each) => each.result);
  return [it, { ...it, operands: [result, decoration, ...parameters] }];
}

function makeUndefined(it) {
  const isValue = it.type && ![Op.Function, Op.FunctionParameter].includes(it.opcode);
  return isValue && [{ ...it, opcode: Op.Undef, operands: [] }];
}

function changeTerminator(it, site) {
  if (![Op.Branch, Op.BranchConditional, Op.Switch, Op.Return].includes(it.opcode)) return false;
  const label = () => site.pickInstruction(({ opcode }) => opcode === Op.Label).result;
  const isBool = ({ type }) => type && site.definitions.get(type)?.opcode === Op.TypeBool;
  const condition = site.random.pick(site.visibleFrom(it).filter(isBool))?.result;
  const [opcode, ...operands] = site.random.choose([
    [1, () => [Op.Return]],
    [1, () => [Op.Unreachable]],
    [1, () => [Op.Branch, label()]],
    [condition !== undefined && 3, () => [Op.BranchConditional, condition, label(), it.operands.at(-1) ?? label()]],
  ]);
  return [{ ...it, opcode, operands }];
}

function repeatEarlier(it, site) {
  const earlier = site.random.pick(site.visibleFrom(it).slice(-30));
  return earlier && [{ ...earlier, result: earlier.result && site.bound++ }, it];
}

/** These often leave the module valid. */
const GENTLE = [
  ...[swapId, swapId, swapId, swapOperation, swapOperation, changeLiteral, changeConstant, changeString],
  ...[addDecoration, makeUndefined, changeTerminator, repeatEarlier],
];

/** These seldom do, and show which checks are missing. */
const ROUGH = [
  (it, site) => {
    const index = site.random.between(0, it.operands.length);
    return index < it.operands.length && withOperand(it, index, site.anyWord(it.operands[index]));
  },
  (it, site) => {
    const index = site.random.between(0, it.operands.length);
    const operands = site.random.chance(0.5)
      ? it.operands.toSpliced(index, 1)
      : it.operands.toSpliced(index, 0, site.anyWord());
    return [{ ...it, operands }];
  },
  (it, site) => it.type && [{ ...it, type: site.pickInstruction(({ type }) => type).type }],
  (it, site) => [{ ...it, opcode: site.random.pick([site.random.pick(OPCODES), site.random.pick(site.all).opcode]) }],
  (it, site) => [site.random.pick(site.all), it],
  () => [],
];

function mutateWith(mutations, binary, random) {
  const site = new Site(binary, random);
  const changes = new Map();
  for (let count = random.pick([1, 1, 1, 2, 3]); count > 0; count--) {
    const mutation = random.pick(mutations);
    // A module may have no instruction to which it applies.
    for (let attempt = 0; attempt < 100; attempt++) {
      const instruction = random.pick(site.all);
      const changed = mutation(instruction, site);
      if (!changed) continue;
      changes.set(instruction, changed);
      break;
    }
  }
  if (changes.size === 0) return mutateWith(mutations, binary, random);
  const version = random.chance(0.03) ? 0x10000 + 0x100 * random.between(0, 6) : binary.version;
  const instructions = site.all.flatMap((instruction) => changes.get(instruction) ?? instruction);
  return encode({ ...binary, version, bound: site.bound, instructions });
}

export const mutateGently = (binary, random) => mutateWith(GENTLE, binary, random);
export const mutateAnyhow = (binary, random) => mutateWith([...GENTLE, ...ROUGH, ...ROUGH], binary, random);
