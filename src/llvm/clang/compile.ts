/** Compiles OpenCL C or CUDA C to SPIR-V. clang writes LLVM IR, so that neither of LLVM's SPIR-V producers is involved. */
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, sep } from 'node:path';
import { cacheKey, readCache, writeCache } from '../../compiler/cache.js';
import { OffloadError } from '../../core/error.js';
import { checksAccesses } from '../../core/source-lines.js';
import { llvmToSpirv } from '../to-spirv.js';
import { type Clang, findClang, runClang } from './clang.js';
import { cudaHeaders, PRELUDE } from './cuda/headers.js';
import { withHint } from './hints.js';
import { buildOptionsOf, parseOptions, type SourceLanguage, takesValue } from './options.js';
import { withoutUnusedFunctions } from './unused.js';

/** Messages name a file by its absolute path, and its includes are looked for beside it. */
export type Source = { language: SourceLanguage; options: string | readonly string[]; lacksDoubles?: boolean } & (
  | { text: string; path?: undefined }
  | { text?: undefined; path: string }
);

/** Our own compiler vectorises across work-items, and drivers do the like. */
const COMMON = '-O2 -fno-vectorize -fno-slp-vectorize -ffp-contract=on -fno-discard-value-names -fno-crash-diagnostics';

const EMIT = ['-S', '-emit-llvm'];

/** In characters, once it is preprocessed. A shorter source cannot repay a second run of clang. */
const LONG_SOURCE = 100_000;

/** Programs test these macros to choose a path, so those that no device here can honour are taken away. */
const ABSENT = `cl_amd_media_ops cl_amd_media_ops2 cl_intel_device_side_avc_motion_estimation cl_khr_gl_msaa_sharing
  cl_khr_mipmap_image cl_khr_mipmap_image_writes __opencl_c_pipes __opencl_c_device_enqueue __cl_clang_function_pointers
  __cl_clang_variadic_functions`;

/** Whether more than the text can decide what the preprocessor gives. */
const LOOKS_OUTSIDE = /include|import|embed|__DATE__|__TIME|##|%:|\?\?\/|\\\s*\n/;

/** Until handles had types of their own, only their pointees told them apart. */
const pointerFlags = ({ version }: Clang) => (version < 17 ? ['-Xclang', '-no-opaque-pointers'] : []);

function openclFlags(clang: Clang, flags: readonly string[], lacksDoubles = false): string[] {
  // Without doubles, constants such as 0.5 and the arguments of printf are floats, as OpenCL has it.
  const absent = [...ABSENT.split(/\s+/), ...(lacksDoubles ? ['cl_khr_fp64', '__opencl_c_fp64'] : [])];
  const isCpp = flags.some((flag) => /^-(cl-)?std=clc\+\+/i.test(flag));
  return [
    ...'-x cl --target=spir64 -cl-std=CL3.0 -D__OPENCL_VERSION__=300 -D__IMAGE_SUPPORT__=1'.split(' '),
    ...['-Xclang', `-cl-ext=${absent.map((name) => `-${name}`)}`],
    // OpenCL's drivers accept these, and give a function that is only `inline` a body.
    ...['-Wno-error=incompatible-pointer-types', '-Wno-error=int-conversion', ...(isCpp ? [] : ['-fgnu89-inline'])],
    ...pointerFlags(clang),
  ];
}

/** The folder also stands for the toolkit, so that one which is installed changes nothing. */
function cudaFlags(folder: string): string[] {
  return [
    ...'-x cuda --cuda-device-only --cuda-gpu-arch=sm_70 --cuda-feature=+ptx70 -nocudainc -nocudalib -nostdlibinc -ffreestanding'.split(
      ' ',
    ),
    ...'-std=c++17 -fno-exceptions -fno-rtti -Xclang -debug-info-kind=limited -Xclang -fcuda-allow-variadic-functions'.split(
      ' ',
    ),
    ...[`--cuda-path=${folder}`, '-isystem', folder, '-include', join(folder, PRELUDE)],
  ];
}

async function withCudaHeaders<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
  let folder: string | undefined;
  try {
    folder = mkdtempSync(join(tmpdir(), 'offlane-'));
    for (const [name, text] of Object.entries(cudaHeaders())) writeFileSync(join(folder, name), text);
  } catch (cause) {
    if (folder) rmSync(folder, { recursive: true, force: true });
    throw new OffloadError(
      'BUILD_FAILED',
      `Cannot write CUDA's headers in ${tmpdir()}; set TMPDIR to another folder.`,
      { cause },
    );
  }
  try {
    return await use(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** `action` says what clang is to print. */
function invoke(
  clang: Clang,
  { text, language, path, lacksDoubles }: Source,
  flags: readonly string[],
  action: string[],
): Promise<string> {
  const run = (own: string[], tidy?: (log: string) => string) =>
    runClang(clang.path, [...COMMON.split(' '), ...own, ...flags, ...action, '-o', '-', path ?? '-'], text, tidy);
  if (language === 'opencl') return run(openclFlags(clang, flags, lacksDoubles));
  return withCudaHeaders((folder) => run(cudaFlags(folder), (log) => log.replaceAll(folder + sep, '')));
}

/** Takes out the unused functions between clang's front end and its optimiser. */
async function emitInTwoSteps(clang: Clang, source: Source, flags: readonly string[]): Promise<string> {
  const whole = await invoke(clang, source, flags, ['-Xclang', '-disable-llvm-passes', ...EMIT]);
  const own = flags.filter((flag, at) => /^-(O.|f(no-)?unroll-loops)$/.test(flag) && !takesValue(flags[at - 1]));
  const args = [...COMMON.split(' '), '-x', 'ir', '--target=spir64', ...pointerFlags(clang), ...own, ...EMIT];
  return runClang(clang.path, [...args, '-o', '-', '-'], withoutUnusedFunctions(whole));
}

/** The same source in another dialect, if the log suggests that it was written for one. */
function otherDialect(source: Source, flags: readonly string[], log: string): Source | undefined {
  // A source that cannot do without doubles may still get them in software.
  if (source.lacksDoubles && /double|fp64/.test(log)) return { ...source, lacksDoubles: false };
  // Drivers take a source for OpenCL C 1.2, in which a plain pointer is private and `pipe` is no keyword.
  const mayBeOld = source.language === 'opencl' && !flags.some((flag) => /^-(cl-)?std=/.test(flag));
  return mayBeOld && /address space|generic|pipe/.test(log)
    ? { ...source, options: ['-cl-std=CL1.2', ...flags] }
    : undefined;
}

/** `dialect` is the source as it was compiled in the end. */
async function emit(
  source: Source,
  more: readonly string[],
  isLong = false,
): Promise<{ text: string; dialect: Source }> {
  const [clang, flags] = [await findClang(), parseOptions(source.options)];
  try {
    const hasTwoSteps = isLong && source.language === 'opencl' && !flags.includes('-cl-opt-disable');
    const text = hasTwoSteps ? emitInTwoSteps(clang, source, flags) : invoke(clang, source, flags, [...more, ...EMIT]);
    return { text: await text, dialect: source };
  } catch (error) {
    const { code, log = '' } = error as OffloadError;
    // The text may pass its limit only while it is not optimised.
    if (isLong && code === 'UNSUPPORTED') return emit(source, more);
    const other = otherDialect(source, flags, log);
    if (!other) throw withHint(error as OffloadError, source.language);
    return emit(other, more, isLong).catch((next) => Promise.reject(other.options === source.options ? next : error));
  }
}

export async function emitLlvm(source: Source, more: readonly string[] = []): Promise<string> {
  return (await emit(source, more)).text;
}

/** It is not cached, as the key does not cover where lines fall. Our own headers are gone by the time that text is read. */
async function compileWithLines(source: Source): Promise<Uint8Array> {
  const texts = new Map([['<stdin>', source.text]]);
  const textOf = (path: string) => {
    if (!texts.has(path)) texts.set(path, existsSync(path) ? readFileSync(path, 'utf8') : undefined);
    return texts.get(path);
  };
  return llvmToSpirv(await emitLlvm(source, source.language === 'cuda' ? [] : ['-gline-tables-only']), textOf);
}

/** Gives valid SPIR-V, and the options with which a device should build it. */
export async function compileSource(source: Source): Promise<{ spirv: Uint8Array; buildOptions: string }> {
  const flags = parseOptions(source.options);
  const buildOptions = buildOptionsOf(source.language, flags);
  if (checksAccesses()) return { spirv: await compileWithLines(source), buildOptions };
  const clang = await findClang();
  // Only the preprocessor knows which files are included, so its output is part of the key.
  const needsExpanding = source.text === undefined || [source.text, ...flags].some((text) => LOOKS_OUTSIDE.test(text));
  const expand = async (dialect: Source) =>
    needsExpanding ? invoke(clang, dialect, parseOptions(dialect.options), ['-E', '-P', '-w']) : source.text!;
  const expanded = await expand(source);
  const key = cacheKey('source', clang, source, expanded);
  // Another dialect may include other files.
  const stampOf = async (dialect: Source | undefined) => dialect && cacheKey(await expand(dialect).catch(String));
  const known = readCache<{ spirv: Uint8Array; other?: Source; stamp?: string }>(key);
  if (known && known.stamp === (await stampOf(known.other))) return { spirv: known.spirv, buildOptions };

  const { text, dialect } = await emit(source, [], expanded.length > LONG_SOURCE);
  const [spirv, other] = [llvmToSpirv(text), dialect === source ? undefined : dialect];
  // A file may have changed in the meantime.
  if (expanded === (await expand(source))) writeCache(key, { spirv, other, stamp: await stampOf(other) });
  return { spirv, buildOptions };
}
