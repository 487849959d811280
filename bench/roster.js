// Who can take part on this machine. One who cannot has `missing`, which says what to install.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compileOpenMp, needsOpenMp } from '../test/support/openmp.js';
import { findTool, toolsFolder } from '../test/support/tools.js';

export const javascript = { title: 'JavaScript', module: 'javascript' };

export function offlane(device, source, title = source) {
  return { title, module: 'offlane', options: { selector: device.id, source } };
}

/** Offlane on clang's kernels: once for each kind of code on the host, and otherwise once. */
export function codeKinds(device) {
  if (device.backend !== 'host') return [offlane(device, 'clang', 'Offlane')];
  const [native, wasm] = ['native', 'wasm'].map((code) => ({
    ...offlane(device, 'clang', code),
    env: { OFFLANE_HOST_CODE: code },
  }));
  const probe = ['--input-type=module', '-e', "(await import('offlane')).selectDevice('host').info.code"];
  const options = { env: { ...process.env, ...native.env }, cwd: new URL('.', import.meta.url) };
  const compiles = spawnSync(process.execPath, probe, options).status === 0;
  return [{ ...native, missing: !compiles && 'gcc or clang' }, wasm];
}

/** The library is built here if clang is present. Otherwise one that was built elsewhere serves. */
export function openMp(device) {
  const library = fileURLToPath(new URL('../build/bench/kernels-openmp.so', import.meta.url));
  const source = fileURLToPath(new URL('kernels-openmp.c', import.meta.url));
  if (!needsOpenMp.skip) compileOpenMp(source, library, ['-shared', '-fPIC', '-Xarch_device', '-O0']);
  const missing = !existsSync(library) && `clang 22 with OpenMP, or ${library}`;
  return { title: 'OpenMP', module: 'openmp', options: { selector: device.id, library }, missing };
}

function openCl(title, folderName, condaPackage, env) {
  const folder = join(toolsFolder, folderName);
  const vendors = join(folder, 'etc', 'OpenCL', 'vendors');
  const missing = !existsSync(vendors) && `conda-forge's ${condaPackage} in ${folder}`;
  return { title, module: 'opencl', env: { OCL_ICD_VENDORS: vendors, ...env }, missing };
}

function nvcc({ id, info: { architecture } }) {
  const path = findTool('nvcc') ?? '/usr/local/cuda/bin/nvcc';
  const options = { nvcc: path, ordinal: Number(id.split(':')[1]), architecture };
  return { title: 'nvcc', module: 'nvcc', options, missing: !existsSync(path) && 'nvcc on the PATH' };
}

/** Other ways to run kernels.cl on the same hardware. */
export function peersOf(device) {
  if (device.backend === 'cuda') return [nvcc(device)];
  if (device.backend !== 'host') return [];
  return [
    openCl('Intel', 'intel-rt', 'intel-opencl-rt', { LD_LIBRARY_PATH: join(toolsFolder, 'intel-rt', 'lib') }),
    openCl('PoCL', 'pocl', 'pocl-cpu'),
  ];
}

/** The modes that need no native addon. */
export function gpuJsModes() {
  const prefix = join(toolsFolder, 'gpu.js');
  const folder = join(prefix, 'node_modules', 'gpu.js');
  const missing = !existsSync(folder) && `npm install --prefix ${prefix} --ignore-scripts --omit=optional gpu.js@2.24`;
  const inMode = (title, mode, asyncMode) => ({
    title,
    module: 'gpu-js',
    options: { folder, mode, asyncMode },
    missing,
  });
  return [
    inMode('gpu.js cpu', 'cpu', false),
    inMode('gpu.js wasm', 'webasm', false),
    inMode('gpu.js async', 'webasm', true),
  ];
}

/** Names the contestants that are missing, and gives the others. */
export function present(contestants) {
  for (const { title, missing } of contestants) {
    if (missing) console.log(`Not installed: ${title}. It needs ${missing}`);
  }
  return contestants.filter(({ missing }) => !missing);
}
