// Builds the test driver and its executor on demand, into a folder named after everything that they are made from.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { findTool, toolsFolder } from '../../support/tools.js';

const here = dirname(fileURLToPath(import.meta.url));
const builds = join(toolsFolder, 'level-zero', 'builds');
const pocl = join(toolsFolder, 'pocl', 'lib', 'libpocl.so.2');

/** Where `<level_zero/ze_api.h>` of Debian 13 is found. */
export const includeFolder = join(toolsFolder, 'level-zero', 'stable', 'usr', 'include');

/** The names of what the test driver needs and this machine lacks. */
export function missingForTestDriver() {
  const files = {
    "Debian 13's Level Zero headers": join(includeFolder, 'level_zero'),
    'PoCL 7.1': pocl,
    'ocl-icd-opencl-dev': '/usr/include/CL/cl.h',
    'spirv-headers': '/usr/include/spirv/unified1/spirv.hpp11',
  };
  const programs = ['g++', 'flock', 'spirv-link', 'spirv-val'];
  return [
    ...Object.keys(files).filter((name) => !existsSync(files[name])),
    ...programs.filter((name) => !findTool(name)),
  ];
}

/** Gives the paths of `count` copies of the driver. They are separate files, so that each has its own state. */
export async function buildTestDriver(count) {
  const commands = compileCommands();
  const folder = join(builds, digest(commands));
  const copies = Array.from({ length: count }, (_, index) => join(folder, `driver-${index}.so`));
  if (copies.every(existsSync)) return copies;

  mkdirSync(folder, { recursive: true });
  const steps = [...commands, ...copies.map((copy) => [copy, `cp driver.so "$output"`])];
  const script = steps.map(([file, command]) => `[ -e '${file}' ] || { ${command}; mv "$output" '${file}'; }`);
  // Test files run side by side: the first to take the lock builds, and a file gets its name only when whole.
  await promisify(execFile)('flock', ['lock', 'sh', '-ec', ['output=partial', ...script].join('\n')], { cwd: folder });
  return copies;
}

const quote = (words) => words.map((word) => `'${word}'`).join(' ');

function sourcesIn(folder, pattern) {
  const names = readdirSync(folder).filter((name) => pattern.test(name));
  return names.sort().map((name) => join(folder, name));
}

/** Pairs of a file and the shell command that writes it to `$output`. */
function compileCommands() {
  const paths = {
    SPIRV_LINK: findTool('spirv-link'),
    SPIRV_VAL: findTool('spirv-val'),
    POCL_LIBRARY: pocl,
    POCL_CACHE: join(builds, 'pocl-cache'),
  };
  const common = [
    '-std=c++20',
    '-Wall',
    '-Wextra',
    '-Werror',
    '-pthread',
    '-isystem',
    join(includeFolder, 'level_zero'),
  ];
  const defines = Object.entries(paths).map(([name, path]) => `-D${name}="${path}"`);
  defines.push('-DCL_TARGET_OPENCL_VERSION=300');
  // All sources make one translation unit, as reading the headers once for each takes several times as long.
  const compile = (folder, flags) => {
    const includes = sourcesIn(folder, /\.cpp$/).flatMap((source) => ['-include', source]);
    return `g++ ${quote([...common, ...defines, ...includes, '-xc++', '/dev/null', ...flags])} -o "$output"`;
  };
  const library = ['-shared', '-fPIC', '-fno-gnu-unique', '-Wl,-z,defs,-z,nodelete'];
  return [
    ['executor', compile(join(here, 'executor'), ['-lOpenCL', '-static-libstdc++', '-static-libgcc'])],
    ['driver.so', compile(here, [...library, `-Wl,--version-script=${join(here, 'exports.map')}`])],
  ];
}

function digest(commands) {
  const hash = createHash('sha256').update(JSON.stringify(commands).replaceAll(here, ''));
  const sources = [here, join(here, 'executor')].flatMap((folder) => sourcesIn(folder, /\.(cpp|h|map)$/));
  for (const source of sources) hash.update(readFileSync(source));
  return hash.digest('hex').slice(0, 16);
}
