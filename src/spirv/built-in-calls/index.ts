/** The built-in functions, under OpenCL C's names or SPIR-V's. */
import { OffloadError } from '../../core/error.js';
import { NUMERIC_CONVERSIONS } from '../counterparts.js';
import { Op } from '../generated/enums.js';
import { INSTRUCTIONS } from '../generated/grammar.js';
import { sameType } from '../types.js';
import { hasRule } from '../validate/instructions.js';
import { type BuiltinCall, type Family, lookUp } from './call.js';
import { groupFunctions } from './groups.js';
import { convert, literalsOf, NUMERIC_FAMILIES, performOpencl, roundingIn } from './numeric.js';
import { pictureFunctions } from './pictures.js';
import { atomicFunctions, memoryFunctions } from './synchronisation.js';
import { workItemFunctions } from './work-items.js';

/** LLVM's spelling of an instruction as a call: `__spirv_ocl_fma`, or `__spirv_ConvertFToU_Ruint_sat`. */
const instructionsByName: Family = (call) => {
  const opencl = /^__spirv_ocl_(\w+?)(?:_R\w+)?$/.exec(call.name);
  if (opencl) return performOpencl(call, opencl[1], call.args);
  const [, name = '', suffixes] = /^__spirv_([A-Za-z0-9]+)(\w*)$/.exec(call.name) ?? [];
  const opcode = lookUp(Op, name) ?? lookUp(Op, name.replace(/KHR$/, ''));
  if (opcode === undefined || !hasRule(opcode) || opcode === Op.Variable) return undefined;
  const conversion = NUMERIC_CONVERSIONS.get(opcode);
  if (conversion)
    return convert(call, { saturate: suffixes.includes('_sat'), rounding: roundingIn(suffixes), ...conversion });
  return call.perform(opcode, call.resultType, ...literalsOf(call, INSTRUCTIONS[opcode]![0], call.args));
};

/** icpx marks places for Intel's profilers. */
const profilerMarks: Family = (call) => (call.name.startsWith('__itt_offload_') ? call.performVoid(Op.Nop) : undefined);

const FAMILIES: readonly Family[] = [
  workItemFunctions,
  memoryFunctions,
  atomicFunctions,
  groupFunctions,
  instructionsByName,
  pictureFunctions,
  profilerMarks,
  ...NUMERIC_FAMILIES,
];

/** Gives the id of the result, or undefined if the symbol is no built-in. */
export function performBuiltin(call: BuiltinCall, families = FAMILIES): number | undefined {
  try {
    for (const family of families) {
      const result = family(call);
      if (result === undefined) continue;
      if (!sameType(call.typeOf(result), call.resultType)) throw call.misuse();
      return result;
    }
    return undefined;
  } catch (error) {
    // The caller is valid: it is the instruction that the call would stand for that is not.
    throw error instanceof OffloadError && error.code === 'INVALID_IMAGE' ? call.misuse() : error;
  }
}
