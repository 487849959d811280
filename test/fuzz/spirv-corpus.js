// The modules that SPIR-V mutants start from.
import { readdirSync, readFileSync } from 'node:fs';
import * as offlane from 'offlane';
import { openImage } from '../../dist/image/open.js';
import { encodeModule, reencode } from '../../dist/spirv/encode.js';
import { Capability, Decoration, Op } from '../../dist/spirv/generated/enums.js';
import { walkOperands } from '../../dist/spirv/operands.js';
import { readBinary } from '../../dist/spirv/read.js';
import { validate } from '../../dist/spirv/validate/index.js';
import * as sycl from '../behaviour/sycl/fixtures.js';
import { SAMPLES } from './source.js';

const ANNOTATIONS = [Op.Name, Op.MemberName, Op.Decorate, Op.DecorateId, Op.MemberDecorate, Op.ExecutionMode];

export function encode({ instructions, ...header }) {
  return encodeModule(header, instructions.map(reencode));
}

/** Gives what `make` gives, and calls it once. */
export function lazily(make) {
  let made;
  return () => {
    made ??= make();
    return made;
  };
}

/** The indices of the operands that are ids. */
export function idOperands(instruction, definitions) {
  const indices = [];
  walkOperands(instruction, definitions, { id: (_, index) => indices.push(index) });
  return indices;
}

/** One kernel with only what it reaches. Each change to that bears on the kernel, and it builds quickly. */
function sliceOf({ binary, definitions, functions }, entryPoint) {
  const bodyOf = ({ definition, parameters, blocks }) => [
    definition,
    ...parameters,
    ...blocks.flatMap(({ label, instructions }) => [definitions.get(label), ...instructions]),
  ];
  const reached = new Set([entryPoint]);
  for (const instruction of reached) {
    const ids = idOperands(instruction, definitions).map((index) => instruction.operands[index]);
    for (const id of instruction.type ? [instruction.type, ...ids] : ids) {
      for (const each of functions.has(id) ? bodyOf(functions.get(id)) : [definitions.get(id)]) reached.add(each);
    }
  }
  let func;
  const instructions = binary.instructions.filter((instruction) => {
    const { opcode, result, operands } = instruction;
    if (opcode === Op.Function) func = instruction;
    if (func) return reached.has(func);
    if (ANNOTATIONS.includes(opcode)) return reached.has(definitions.get(operands[0]));
    return reached.has(instruction) || opcode === Op.String || (!result && opcode !== Op.EntryPoint);
  });
  return { ...binary, instructions };
}

function slicesOf(bytes) {
  const { module } = validate(openImage(bytes, () => false)[0].bytes);
  return module.inPreamble(Op.EntryPoint).map((entryPoint) => sliceOf(module, entryPoint));
}

const folder = new URL('../behaviour/images/built/', import.meta.url);

/** As their producers wrote them, with the faults that opening an image mends. */
export const files = lazily(() =>
  readdirSync(folder)
    .sort()
    .map((name) => readFileSync(new URL(name, folder))),
);

/** Saved TypeScript kernels, which carry a signature. */
const saved = lazily(() => SAMPLES.map(({ options, body }) => offlane.kernel(options, body).toSpirv()));

export const wholeModules = lazily(() => files().map(readBinary));

/** Mutations follow the grammar, which lacks the provisional numbers that icpx gives `device_global`'s marks. */
function withFinalNumbers(instruction) {
  const { opcode, operands } = instruction;
  if (opcode === Op.Capability && operands[0] === 6146)
    return { ...instruction, operands: [Capability.GlobalVariableHostAccessINTEL] };
  const isMark = opcode === Op.Decorate && operands[1] === 6147;
  return isMark ? { ...instruction, operands: operands.with(1, Decoration.HostAccessINTEL) } : instruction;
}

/** A large image from icpx, and a small one. */
export const syclModules = lazily(() =>
  [sycl.kernels, sycl.second]
    .map(readBinary)
    .map((binary) => ({ ...binary, instructions: binary.instructions.map(withFinalNumbers) })),
);

/** Valid modules of one kernel each. */
export const kernels = lazily(() => [...files(), ...saved()].flatMap(slicesOf));

export const smallKernels = lazily(() => kernels().filter(({ instructions }) => instructions.length <= 250));
