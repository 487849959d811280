/** Gives a module the bodies of the device library's functions that it imports, so that every device has them. */
import { OffloadError } from '../../core/error.js';
import { performBuiltin } from '../built-in-calls/index.js';
import { DEVICE_LIBRARY } from '../device-library/index.js';
import { type Instruction, instructionOf } from '../editor.js';
import { Capability, Op } from '../generated/enums.js';
import { checkLimit } from '../limits.js';
import type { SpirvFunction } from '../module.js';
import { nameOf } from '../names.js';
import { readString } from '../read.js';
import { reflect } from '../reflect.js';
import { validate } from '../validate/index.js';
import { EditedCall, TypedEditor } from './edited-call.js';

const BFLOAT16_EXTENSION = 'SPV_INTEL_bfloat16_conversion';
const BFLOAT16_OPCODES: readonly number[] = [Op.ConvertFToBF16INTEL, Op.ConvertBF16ToFINTEL];
/** Imports that are surely none of the library's: OpenCL C's built-ins, SPIR-V's, and those of OpenMP's runtime. */
const OTHER_IMPORT = /^(_Z\d+(?!\d|__sycl_get)|__(spirv|itt|kmpc)_|omp_|printf$)/;

/** A function of other types is not the library's. It stays an import, and is an error only if a kernel reaches it. */
function defineFunction(editor: TypedEditor, { definition, parameters }: SpirvFunction, symbol: string): Instruction[] {
  const resultType = editor.source.type(definition.type);
  const call = new EditedCall(
    editor,
    symbol,
    parameters.map(({ result }) => result),
    resultType,
  );
  const annotations = editor.preamble.length;
  let result: number | undefined;
  try {
    result = performBuiltin(call, DEVICE_LIBRARY);
  } catch (error) {
    if (!(error instanceof OffloadError)) throw error;
  }
  const body = editor.preparation.splice(0);
  if (result === undefined) {
    editor.preamble.push(...editor.preamble.splice(annotations).filter(({ opcode }) => opcode !== Op.Decorate));
    return [];
  }
  editor.unlink(definition.result);
  const end = resultType.kind === 'void' ? instructionOf(Op.Return) : instructionOf(Op.ReturnValue, result);
  return [definition, ...parameters, editor.label(), ...body, end, instructionOf(Op.FunctionEnd)];
}

/** Only some of Intel's GPUs have these instructions. */
function spellOutBfloat16(editor: TypedEditor, instruction: Instruction): Instruction[] {
  const { opcode, type, operands } = instruction;
  if (opcode === Op.Capability && operands[0] === Capability.BFloat16ConversionINTEL) return [];
  if (opcode === Op.Extension && readString(operands, 0) === BFLOAT16_EXTENSION) return [];
  if (!BFLOAT16_OPCODES.includes(opcode)) return [instruction];
  const call = new EditedCall(editor, `__spirv_${nameOf(Op, opcode)}`, operands, editor.source.type(type));
  const result = performBuiltin(call, DEVICE_LIBRARY)!;
  checkLimit('idBound', editor.bound);
  return [...editor.preparation.splice(0), { ...instruction, opcode: Op.CopyObject, operands: [result] }];
}

/** `defined` has the symbols that the program's images export. Gives the same bytes where there is nothing to supply. */
export function supplyLibraries(bytes: Uint8Array, defined: ReadonlySet<string>): Uint8Array {
  const { imports, capabilities } = reflect(bytes);
  const wanted = new Set(imports.filter((symbol) => !defined.has(symbol) && !OTHER_IMPORT.test(symbol)));
  const converts = capabilities.includes(nameOf(Capability, Capability.BFloat16ConversionINTEL));
  if (wanted.size === 0 && !converts) return bytes;
  const editor = new TypedEditor(validate(bytes));
  const { module } = editor.source;
  const bodies = new Map<number, Instruction[]>();
  for (const [id, func] of module.functions) {
    const symbol = module.linkage(id)?.name ?? '';
    const body = wanted.has(symbol) && func.blocks.length === 0 ? defineFunction(editor, func, symbol) : [];
    if (body.length > 0) bodies.set(id, body);
    checkLimit('idBound', editor.bound);
  }
  if (bodies.size === 0 && !converts) return bytes;
  // Functions with bodies must follow all those without.
  let current = 0;
  const rest = module.binary.instructions.flatMap((instruction) => {
    if (instruction.opcode === Op.Function) current = instruction.result;
    return bodies.has(current) ? [] : spellOutBfloat16(editor, instruction);
  });
  return editor.encode(rest.concat([...bodies.values()].flat()));
}
