/** Files of OpenCL C and CUDA C, which the commands take in the place of images. */
import { extname, resolve } from 'node:path';
import { readFile } from '../core/files.js';
import { compileSource } from '../llvm/clang/compile.js';
import { type SourceLanguage, splitOptions } from '../llvm/clang/options.js';
import { invalid } from '../runtime/checks.js';

const LANGUAGES: Readonly<Record<string, SourceLanguage | undefined>> = { '.cl': 'opencl', '.cu': 'cuda' };

export const SOURCE_OPTIONS = {
  define: { short: 'D', value: 'NAME[=VALUE]', multiple: true, help: 'For a .cl or .cu file: define a macro' },
  include: { short: 'I', value: 'FOLDER', multiple: true, help: 'For a .cl or .cu file: look for headers here' },
  options: { value: 'FLAGS', help: 'For a .cl or .cu file: other flags, as in --options="-O3 -ffast-math"' },
} as const;

interface SourceOptions {
  define?: string[];
  include?: string[];
  options?: string;
}

export const languageOf = (path: string) => LANGUAGES[extname(path).toLowerCase()];

/** The bytes of an image, or the SPIR-V that a source compiles to. */
export async function readProgram(
  path: string,
  given: SourceOptions,
  lacksDoubles = false,
): Promise<{ bytes: Uint8Array; buildOptions: string }> {
  const { define = [], include = [], options = '' } = given;
  const flags = [...define.map((each) => `-D${each}`), ...include.map((each) => `-I${each}`), ...splitOptions(options)];
  const [bytes, language] = [readFile(path), languageOf(path)];
  if (!language) {
    if (flags.length > 0) throw invalid(`-D, -I and --options are for .cl and .cu files, and ${path} is neither`);
    return { bytes, buildOptions: '' };
  }
  const { spirv, buildOptions } = await compileSource({ language, options: flags, path: resolve(path), lacksDoubles });
  return { bytes: spirv, buildOptions };
}
