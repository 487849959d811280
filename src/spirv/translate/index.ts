/** Translates SPIR-V to the IR. */

import { Builder } from '../../ir/builder.js';
import { calleesOf } from '../../ir/edit.js';
import { Func, type Module, type Value } from '../../ir/ir.js';
import { isPointer, type Type } from '../../ir/types.js';
import { NUMERIC_CONVERSIONS } from '../counterparts.js';
import type { Declarations, SpecConstants } from '../declarations.js';
import { copiedPointee, readEntryPoints, type SpirvEntryPoint } from '../entry-points.js';
import { Decoration, ExecutionMode, FPRoundingMode, Op } from '../generated/enums.js';
import { nameOf, opcodeName } from '../names.js';
import { type SpirvType, typeName } from '../types.js';
import { checkCallGraph } from '../validate/call-graph.js';
import { validate } from '../validate/index.js';
import { allocate, piecesOf, placeAt, storeScalar } from './access.js';
import { translateFunction } from './function.js';
import { Linker } from './link.js';
import { isLarge, needsLevelZero, scalarsOf } from './scalars.js';

/** Gives the IR parameter that holds the scalar at an offset in one launch parameter. */
type Receive = (type: Type, offset: number) => Value;

/** The host writes a bool as a byte, and knows only addresses of global memory. */
function receiveScalar(builder: Builder, receive: Receive, type: Type, offset: number): Value {
  if (type === 'bool') return builder.op('ne', receive('i8', offset), 0);
  if (type === 'generic*') return builder.convert('spaceCast', receive('global*', offset), type);
  const isHostAddress = type === 'global*' || type === 'constant*';
  if (isPointer(type) && !isHostAddress) return builder.convert('intToPointer', receive('i64', offset), type);
  return receive(type, offset);
}

function receiveInMemory(builder: Builder, receive: Receive, type: SpirvType): Value {
  const place = allocate(builder, type);
  for (const piece of piecesOf(scalarsOf(type), type.size, Math.min(type.alignment, 4))) {
    storeScalar(
      builder,
      placeAt(builder, place, piece.offset),
      receiveScalar(builder, receive, piece.type, piece.offset),
    );
  }
  return place.pointer;
}

/** The function that a launch starts: it gathers the arguments from their scalars and calls the kernel's body. */
function makeKernel(linker: Linker, declarations: Declarations, entryPoint: SpirvEntryPoint): Func {
  const { name, func: id, contracts, ...launch } = entryPoint;
  const kernel = new Func(name);
  const builder = new Builder(kernel);
  const sources: { parameter: number; offset: number }[] = [];
  const args = declarations.module.functions.get(id)!.parameters.flatMap(({ result }, parameter) => {
    const receive: Receive = (type, offset) => {
      linker.charge(3);
      sources.push({ parameter, offset });
      return kernel.entry.addParameter(type);
    };
    const type = declarations.typeOf(result);
    const copied = copiedPointee(declarations, result);
    if (copied || isLarge(type)) return [receiveInMemory(builder, receive, copied ?? type)];
    if (launch.parameters[parameter].kind === 'local') return [receive('local*', 0)];
    return scalarsOf(type).map((scalar) => receiveScalar(builder, receive, scalar.type, scalar.offset));
  });
  builder.call(linker.func({ declarations, id }, contracts), args);
  builder.return();
  kernel.entryPoint = { ...launch, sources };
  return kernel;
}

const OTHER_ROUNDINGS: readonly number[] = [
  ExecutionMode.RoundingModeRTZ,
  ExecutionMode.RoundingModeRTPINTEL,
  ExecutionMode.RoundingModeRTNINTEL,
];

/** Refuses what would change results without any instruction failing to translate. */
function checkTranslatable({ module, types }: Declarations): void {
  // Whatever holds such a type has a layout that we do not know.
  const foreign = [...types.values()].find(({ kind }) => kind === 'foreign');
  if (foreign) throw needsLevelZero(`the type ${typeName(foreign)}`);
  for (const { operands } of module.inPreamble(Op.ExecutionMode)) {
    if (OTHER_ROUNDINGS.includes(operands[1])) throw needsLevelZero(`the mode ${nameOf(ExecutionMode, operands[1])}`);
  }
  for (const [id, decoration, [mode]] of module.allDecorations()) {
    if (decoration !== Decoration.FPRoundingMode || mode === FPRoundingMode.RTE) continue;
    const { opcode } = module.definition(id);
    if (NUMERIC_CONVERSIONS.has(opcode) || opcode === Op.DecorationGroup) continue;
    throw needsLevelZero(`${opcodeName(opcode)} with the rounding mode ${nameOf(FPRoundingMode, mode)}`);
  }
}

/**
 * Validates and links the images, and translates their kernels with all that those reach. The kernels come first in the
 * result, in order.
 */
export function translate(
  images: readonly Uint8Array[],
  specConstants: SpecConstants = new Map(),
  keepsPictures = false,
): Module {
  const units = images.map((bytes) => validate(bytes, specConstants));
  for (const unit of units) checkTranslatable(unit);
  const entryPoints = units.flatMap((unit) => readEntryPoints(unit).map((entryPoint) => ({ unit, entryPoint })));
  const kernelNames = entryPoints.map(({ entryPoint }) => entryPoint.name);
  const linker = new Linker(units, kernelNames);
  linker.keepsPictures = keepsPictures;
  const kernels = entryPoints.map(({ unit, entryPoint }) => makeKernel(linker, unit, entryPoint));
  for (const pending of linker.pending) translateFunction(linker, pending);
  linker.writeInitialisers();
  if (units.length > 1) checkCallGraph(kernels, calleesOf, ({ name }) => name);
  return { functions: [...kernels, ...linker.result.functions], globals: linker.result.globals };
}
