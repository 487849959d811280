/**
 * A kernel from another compiler goes to the driver as it is, unless it needs doubles in software. Then it is lowered and
 * written back, which works if it keeps to what the writer knows.
 */

import type { ProgramSource } from '../../compiler/lowered.js';
import { globalsUsedBy } from '../../compiler/steps/layout.js';
import { OffloadError } from '../../core/error.js';
import { isAccess } from '../../ir/analysis/accesses.js';
import { instructionsOf, prepend, replaceUses } from '../../ir/edit.js';
import { type Func, type Instruction, Parameter, type Value } from '../../ir/ir.js';
import { bitsOf, bytesOf, isFloat } from '../../ir/types.js';
import { reflect } from '../../spirv/reflect.js';
import { hasRuleFor } from '../../spirv/write/module.js';

const GROUP_COMBINERS: ReadonlySet<unknown> = new Set(['add', 'smin', 'smax', 'umin', 'umax', 'fadd', 'fmin', 'fmax']);

function obstacleIn(instruction: Instruction): string | undefined {
  const { op, type, operands, attributes } = instruction;
  if (attributes.name === 'printBuffer') return 'printf';
  if ([instruction, ...operands].some((value) => value.type === 'generic*'))
    return 'a pointer whose address space is not known';
  if (op === 'collective' && (!GROUP_COMBINERS.has(attributes.combine) || bitsOf(type) < 32)) {
    return `the collective ${attributes.combine ?? attributes.collective} of ${type}`;
  }
  if (isAccess(instruction) && isFloat(type) && (attributes.atomic === 'fmin' || attributes.atomic === 'fmax')) {
    return 'an atomic minimum or maximum of f32';
  }
  return hasRuleFor(op) ? undefined : `the operation ${op}`;
}

function obstacleOf(func: Func): string | undefined {
  // Each variant is a module of its own, so they could not share a variable.
  const variable = globalsUsedBy(func).find(({ type, relocations }) => type === 'global*' || relocations.length > 0);
  if (variable) return `the program's variable ${variable.name}`;
  return instructionsOf(func.blocks).map(obstacleIn).find(Boolean);
}

function refuse(subject: string, obstacle: string): never {
  throw new OffloadError(
    'UNSUPPORTED',
    `Cannot build ${subject}: the device has no f64 arithmetic, and Offlane cannot add it in software to an image ` +
      `that uses ${obstacle}. Build the image without that or without doubles, or choose another device.`,
  );
}

/**
 * The writer's collectives are those that every lane must reach, and the IR does not tell the other kind from them. Its
 * pictures are those of TypeScript kernels.
 */
export function checkImages({ images }: ProgramSource): void {
  const kernels = images.flatMap(({ bytes }) => reflect(bytes).entryPoints);
  const pictured = kernels.find(({ parameters }) => parameters.some(({ handle }) => handle));
  if (pictured && !kernels.every(({ signature }) => signature)) refuse(pictured.name, 'pictures or samplers');
  const capabilities = images.flatMap(({ bytes }) => reflect(bytes).capabilities);
  const capability = capabilities.find((name) => name.startsWith('GroupNonUniform'));
  if (capability) refuse('the program', `the capability ${capability}`);
}

export function checkWritable(func: Func): void {
  const obstacle = obstacleOf(func);
  if (obstacle) refuse(func.name, obstacle);
}

/** Gives the function one parameter for each of the launch's. A struct or a vector becomes a pointer to a private copy. */
export function gatherParameters(func: Func): void {
  const { parameters, sources } = func.entryPoint!;
  const partsOf = (index: number) => func.parameters.filter((_, at) => sources[at].parameter === index);
  const isWhole = (index: number) =>
    partsOf(index).length === 1 && bytesOf(partsOf(index)[0].type) === parameters[index].size;
  if (parameters.every((_, index) => isWhole(index))) return;
  const loaded = new Map<Value, Value>();
  prepend(func, (builder) => {
    func.entry.parameters = parameters.map(({ alignment }, index) => {
      if (isWhole(index)) return partsOf(index)[0];
      const copy = new Parameter('private*', func.entry);
      for (const part of partsOf(index)) {
        const { offset } = sources[func.parameters.indexOf(part)];
        const known = Math.min(alignment, offset & -offset || alignment, bytesOf(part.type));
        loaded.set(part, builder.load(part.type, builder.op('offset', copy, offset), { alignment: known }));
      }
      return copy;
    });
  });
  replaceUses(func, loaded);
  func.entryPoint = { ...func.entryPoint!, sources: parameters.map((_, parameter) => ({ parameter, offset: 0 })) };
}
