/**
 * clang 22 takes a call to another of an OpenMP program's files for a built-in of OpenCL C, if the two have one name. The
 * function that was meant is found by the name that it has for debugging. Nothing here has been validated.
 */
import { OffloadError } from '../core/error.js';
import { Op, OpenclStd } from './generated/enums.js';
import { type NamedFunction, namedFunctions } from './join-files.js';
import { leadingString, type SpirvInstruction } from './read.js';

/** They come only from calls: C's library has none of them, and LLVM has no intrinsic that becomes one. */
const CALLED_ONLY = new Set(
  `abs_diff bitselect clamp cross degrees distance fract hadd length mad mad24 mad_hi maxmag minmag mix mul24 mul_hi
  normalize popcount radians rhadd rotate select shuffle shuffle2 sign smoothstep step upsample`.split(/\s+/),
);
/** The name in the source, by instruction. */
const CALLS = new Map(
  Object.entries(OpenclStd)
    .map(([name, number]): [number, string] => [number, name.replace(/^([su]_|f(?=clamp))/, '')])
    .filter(([, name]) => CALLED_ONLY.has(name) || /^(half|native|fast)_/.test(name)),
);
/** These become ordinary instructions, from which the call cannot be told. */
const TRACELESS = ['dot', 'any', 'all', 'isequal', 'isnotequal', 'isordered'];

/** Of a C function, or of a C++ one that is outside any namespace and not `static` or a template. */
function sourceName(symbol: string): string {
  const [prefix, length] = /^_Z(\d+)/.exec(symbol) ?? [];
  if (!prefix) return symbol;
  const end = prefix.length + Number(length);
  return symbol[end] === 'I' ? symbol : symbol.slice(prefix.length, end);
}

function refusal(name: string): OffloadError {
  const problem = `clang takes a call of ${name} from another file for OpenCL C's function of that name`;
  return new OffloadError('UNSUPPORTED', `${problem}. Rename it, or define it as \`static\` in a header`);
}

/** Turns such built-ins back into calls. It throws where a call may have been lost for good. */
export function restoreCalls(instructions: readonly SpirvInstruction[]): readonly SpirvInstruction[] {
  if (instructions.filter(({ opcode }) => opcode === Op.Source).length < 2) return instructions;
  const defined = namedFunctions(instructions)
    .filter(({ hasBody }) => hasBody)
    .map((func) => ({ ...func, name: sourceName(func.name) }));
  const called = new Set(instructions.map(({ opcode, operands }) => opcode === Op.FunctionCall && operands[0]));
  const lost = defined.find(({ id, name }) => TRACELESS.includes(name) && !called.has(id));
  if (lost) throw refusal(lost.name);

  const types = new Map(instructions.map(({ result, type }) => [result, type]));
  const isOpencl = ({ opcode, operands }: SpirvInstruction) =>
    opcode === Op.ExtInstImport && leadingString(operands) === 'OpenCL.std';
  const sets = new Set(instructions.filter(isOpencl).map(({ result }) => result));
  return instructions.map((each) => {
    if (each.opcode !== Op.ExtInst) return each;
    const [set, number, ...args] = each.operands;
    const name = sets.has(set) && CALLS.get(number);
    if (!name) return each;
    const named = defined.filter((func) => func.name === name && func.parameters.length === args.length);
    if (named.length === 0) return each;
    const fits = ({ parameters }: NamedFunction) => parameters.every((type, at) => type === types.get(args[at]));
    const meant = named.length === 1 ? named : named.filter(fits);
    if (meant.length !== 1) throw refusal(name);
    return { ...each, opcode: Op.FunctionCall, operands: [meant[0].id, ...args] };
  });
}
