/** Builds a program from its bytes. */
import { withDeviceLibrary } from '../../image/open.js';
import type { ModuleSource } from '../../plugins/contract.js';
import { ImageJoiner } from '../../spirv/adapt/properties.js';
import { reflect } from '../../spirv/reflect.js';
import { disposed, hasCode } from '../checks.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { buildAsync, type Module, type ReflectedModule, reflectModule } from './module.js';
import { openProgram, type ProgramBytes, type ProgramOptions } from './open.js';
import { encodeConstants } from './spec-constants.js';

export interface LoadedProgram {
  module: Module;
  reflected: ReflectedModule;
}

async function build(memory: DeviceMemory, source: ModuleSource): Promise<LoadedProgram> {
  const module = await buildAsync(memory, source);
  try {
    return { module, reflected: reflectModule(module, source.images) };
  } catch (error) {
    module.release();
    throw error;
  }
}

/**
 * A SYCL program keeps the kernels that need an optional feature in images of their own, so that a device which lacks it
 * can run the others. This builds those others, and gives undefined unless some images are refused and some are not.
 */
async function buildSupported(memory: DeviceMemory, whole: ModuleSource, { added }: ImageJoiner, constants: unknown) {
  const imagesOf = (indices: number[]) => {
    const joiner = new ImageJoiner();
    return withDeviceLibrary(indices.map((at) => ({ ...whole.images[at], bytes: joiner.add(...added[at]) })));
  };
  const [supported, refusals] = [[] as number[], new Map<string, string>()];
  for (const index of added.keys()) {
    const images = imagesOf([index]);
    const error = await build(memory, { ...whole, images, specConstants: new Map() }).then(
      ({ module }) => void module.release(),
      (failure: unknown) => failure,
    );
    if (memory.context.closed) throw disposed('loadProgram', 'the context');
    if (!hasCode(error, 'UNSUPPORTED')) supported.push(index);
    else for (const { name } of reflect(images[0].bytes).entryPoints) refusals.set(name, (error as Error).message);
  }
  if (supported.length === 0 || supported.length === added.length) return undefined;
  const images = imagesOf(supported);
  const { module, reflected } = await build(memory, {
    ...whole,
    images,
    specConstants: encodeConstants(images, constants),
  });
  return { module, reflected: { ...reflected, refusals } };
}

/** The bytes are read before it first waits. */
export async function loadProgram(
  memory: DeviceMemory,
  bytes: ProgramBytes,
  options: ProgramOptions,
): Promise<LoadedProgram> {
  const joiner = new ImageJoiner();
  const source = openProgram(memory.device, bytes, options, joiner);
  const isSplit = joiner.added.length > 1 && joiner.added.length === source.images.length;
  const constants = isSplit ? structuredClone(options.specConstants) : undefined;
  try {
    return await build(memory, source);
  } catch (error) {
    const mayBuildPart = isSplit && hasCode(error, 'UNSUPPORTED') && !memory.context.closed;
    const part = mayBuildPart && (await buildSupported(memory, source, joiner, constants));
    if (part) return part;
    throw error;
  }
}
