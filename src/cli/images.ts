import { OffloadError } from '../core/error.js';
import { FileError } from '../core/files.js';
import type { KernelParameter, ParameterField } from '../core/parameters.js';
import type { ArgumentDescription } from '../core/signature.js';
import { typeFromDescription } from '../core/structs.js';
import type { Image } from '../image/image.js';
import { type Claims, openImages } from '../image/open.js';
import type { ReflectedKernel } from '../spirv/reflect.js';

/** What an image and a built program both tell of a kernel. */
export type KernelFacts = Omit<ReflectedKernel, 'parameters' | 'memoryUse' | 'launchParameters' | 'notes'> & {
  parameters: readonly KernelParameter[];
};

/** An argument of a launch. Only a TypeScript kernel's is `declared`. */
export interface Argument {
  name: string | undefined;
  kind: KernelParameter['kind'];
  /** For people. */
  type: string;
  declared?: ArgumentDescription;
  pointee?: KernelParameter['pointee'];
  /** Of an image's struct or vector. */
  fields?: Argument[];
  isPadding?: boolean;
}

/** Longer runs of one type are counted. */
const MOST_REPEATS = 4;

function describeFields(fields: readonly ParameterField[]): string {
  const runs: { type: string; count: number }[] = [];
  for (const field of fields) {
    const type = field.isPadding ? '' : describeParameter(field);
    if (runs.at(-1)?.type === type) runs.at(-1)!.count++;
    else runs.push({ type, count: 1 });
  }
  const texts = runs.flatMap(({ type, count }) => {
    if (!type) return `(padding, or ${count} x int8)`;
    return count > MOST_REPEATS ? `${count} x ${type}` : Array(count).fill(type);
  });
  return `[${texts.join(', ')}]`;
}

function describeParameter({
  kind,
  scalar,
  size,
  handle,
  pointee,
  fields,
}: Omit<KernelParameter, 'alignment'>): string {
  if (fields) return describeFields(fields);
  if (kind === 'local') return 'local pointer';
  if (kind === 'pointer') return pointee ? `pointer to ${pointee}` : 'pointer';
  return handle ?? (scalar ? `${scalar}${8 * size}` : `${size} bytes`);
}

function argumentOf(parameter: Omit<KernelParameter, 'alignment'> & { isPadding?: boolean }): Argument {
  const { name, kind, pointee, isPadding } = parameter;
  const fields = parameter.fields?.map(argumentOf);
  return { name, kind, type: describeParameter(parameter), pointee, fields, isPadding };
}

export function argumentsOf({ parameters, signature }: KernelFacts): Argument[] {
  if (!signature) return parameters.map(argumentOf);
  return signature.args.map((declared, index) => {
    const first = signature.parameters.findIndex((role) => 'argument' in role && role.argument === index);
    const name = parameters[first]?.name?.split('.')[0];
    if (declared.kind === 'sampler') return { name, kind: 'value', type: 'sampler', declared };
    if (declared.kind === 'picture')
      return {
        name,
        kind: 'value',
        type: `${declared.access}(picture(${declared.dimensions}, ${declared.type}))`,
        declared,
      };
    const element = typeFromDescription(declared.type).name;
    if (declared.kind === 'value') return { name, kind: 'value', type: element, declared };
    return {
      name,
      kind: 'pointer',
      type: `${declared.access}(${element}${declared.rank ? `, ${declared.rank}` : ''})`,
      declared,
    };
  });
}

export function signatureText(name: string, args: readonly Pick<Argument, 'name' | 'type'>[]): string {
  return `${name}(${args.map((each) => (each.name ? `${each.name}: ${each.type}` : each.type)).join(', ')})`;
}

export function isScript(path: string): boolean {
  return /\.[cm]?[jt]s$/i.test(path);
}

/** Its errors name the file. */
export function openImageFile(path: string, bytes: Uint8Array, claims: Claims): Image[] {
  try {
    return openImages([bytes], claims);
  } catch (error) {
    if (isScript(path))
      throw new FileError(path, `this is a module, not an image; offlane compile ${path} makes images of it`);
    throw error instanceof OffloadError ? new OffloadError(error.code, `${path}: ${error.message}`) : error;
  }
}
