import { join, parse, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { generatePortableC } from '../../codegen/c/generate.js';
import { generatePtx, PTX_TARGET } from '../../codegen/ptx/generate.js';
import { lowerModule } from '../../compiler/lower.js';
import type { LowerOptions, ProgramSource } from '../../compiler/lowered.js';
import { messageOf, OffloadError } from '../../core/error.js';
import { FileError, writeFile } from '../../core/files.js';
import { importModule } from '../../core/location.js';
import type { Image } from '../../image/image.js';
import { printFunc } from '../../ir/text/print.js';
import type { Kernel } from '../../language/kernel.js';
import { checkChoice, invalid } from '../../runtime/checks.js';
import { reflect } from '../../spirv/reflect.js';
import { defineCommand } from '../command.js';
import { isScript, openImageFile } from '../images.js';
import { languageOf, readProgram, SOURCE_OPTIONS } from '../sources.js';

/** One kernel to compile. `name` is that of its export, and `entry` the one by which it is launched. */
interface Unit {
  name: string;
  entry: string;
  images: Image[];
}

interface Format {
  extension: string;
  generate(source: ProgramSource, variant: LowerOptions): string | Uint8Array;
}

const FORMATS: Record<string, Format> = {
  spirv: { extension: 'spv', generate: ({ images }) => images[0].bytes },
  ir: {
    extension: 'ir',
    generate: (source, variant) => printFunc(lowerModule(source, PTX_TARGET, variant).kernels[0].func),
  },
  ptx: {
    extension: 'ptx',
    generate: (source, variant) => generatePtx(source, { ...variant, computeCapability: 80, cudaVersion: 12_010 }).text,
  },
  c: {
    extension: 'c',
    generate: (source, variant) => generatePortableC(source, { ...variant, layout: 'rows' }),
  },
};

/** Not `instanceof`: the module may import another copy of the package than the one that runs this. */
function isKernel(value: unknown): value is Kernel {
  return typeof (value as Kernel | undefined)?.toSpirv === 'function';
}

async function importFile(path: string): Promise<Record<string, unknown>> {
  try {
    return await importModule(pathToFileURL(resolve(path)).href);
  } catch (error) {
    const { name, code } = Object(error);
    if (name === 'OffloadError') throw new OffloadError(code, `${path}: ${messageOf(error)}`);
    if (code !== 'ERR_UNKNOWN_FILE_EXTENSION' || !path.endsWith('ts'))
      throw new FileError(path, `cannot be imported: ${messageOf(error)}`, error);
    throw new FileError(
      path,
      'this Node cannot import TypeScript; compile it first, or set NODE_OPTIONS="--import tsx"',
    );
  }
}

async function unitsOfModule(path: string): Promise<Unit[]> {
  const { default: main, ...named } = await importFile(path);
  const exported = { ...(isKernel(main) ? { [parse(path).name]: main } : Object(main)), ...named };
  return Object.entries(exported).flatMap(([name, value]) => {
    return isKernel(value)
      ? { name, entry: value.name, images: openImageFile(path, value.toSpirv(), () => false) }
      : [];
  });
}

function unitsOfImage(path: string, bytes: Uint8Array): Unit[] {
  const images = openImageFile(path, bytes, () => false);
  return images.flatMap(({ bytes }) => reflect(bytes).entryPoints.map(({ name }) => ({ name, entry: name, images })));
}

function choose(path: string, units: Unit[], names: string[] | undefined): Unit[] {
  if (units.length === 0) throw new FileError(path, 'exports no kernel');
  const find = (wanted: string) => {
    const unit = units.find(({ name }) => name === wanted);
    if (unit) return unit;
    throw invalid(`${path} exports no kernel "${wanted}"; it has ${units.map(({ name }) => name).join(', ')}`);
  };
  return names?.map(find) ?? units;
}

/** A source's kernels share their functions and variables, so they stay in one file. */
function saveSource(path: string, spirv: Uint8Array, folder: string, names: string[] | undefined) {
  if (names) throw invalid(`all the kernels of ${path} go into one file; --kernel is for --to ir, ptx or c`);
  const file = join(folder, `${parse(path).name}.spv`);
  const kernels = unitsOfImage(path, spirv).map(({ name, entry }) => ({ name, entry, file }));
  writeFile(file, spirv);
  return {
    data: { kernels },
    text: `wrote ${file} (kernels: ${kernels.map(({ name }) => name).join(', ') || 'none'})`,
  };
}

export const command = defineCommand({
  operands: ['MODULE'],
  options: {
    to: { short: 't', value: 'FORMAT', help: 'spirv (the default), or for reading: ir, ptx or c' },
    out: { short: 'o', value: 'FOLDER', help: 'Where the files go (default: here for SPIR-V; text is printed)' },
    kernel: { short: 'k', value: 'NAME', multiple: true, help: 'Only this export; may be repeated' },
    ...SOURCE_OPTIONS,
  },
  details: `MODULE is a JavaScript or TypeScript file, which is imported, and so is run. Each kernel that it exports becomes
a file named after the export. A file of OpenCL C (.cl) or CUDA C (.cu) becomes one file of SPIR-V, which needs no
clang to run. For ir, ptx and c, MODULE may also be an image.`,
  async run([path], { to = 'spirv', out, kernel: names, ...flags }) {
    checkChoice('--to', to, Object.keys(FORMATS));
    if (to === 'spirv' && !isScript(path) && !languageOf(path)) {
      throw invalid(`${path} is not a JavaScript, TypeScript, .cl or .cu file; for an image, give --to ir, ptx or c`);
    }
    const { bytes, buildOptions } = await readProgram(path, flags);
    if (to === 'spirv' && languageOf(path)) return saveSource(path, bytes, out ?? '.', names);
    const units = choose(path, isScript(path) ? await unitsOfModule(path) : unitsOfImage(path, bytes), names);
    const { extension, generate } = FORMATS[to];
    const folder = out ?? (to === 'spirv' ? '.' : undefined);
    const kernels = units.map(({ name, entry, images }) => {
      const code = generate(
        { images, specConstants: new Map(), buildOptions },
        { small: true, proveChecks: true, exclusive: true, only: entry },
      );
      if (folder === undefined) return { name, entry, code };
      const file = join(folder, `${encodeURIComponent(name)}.${extension}`);
      writeFile(file, code);
      return { name, entry, file };
    });
    return {
      data: { kernels },
      text: kernels.map(({ entry, file, code }) => code ?? `wrote ${file} (kernel "${entry}")`).join('\n'),
    };
  },
});
