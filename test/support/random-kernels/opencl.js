// Runs random programs on an OpenCL runtime, in a process of its own, since its compiler can crash or hang on them.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { toolsFolder } from '../tools.js';
import { argumentsOf } from './generate.js';
import { resultOf } from './results.js';

const vendorsOf = (runtime) => join(toolsFolder, runtime, 'etc', 'OpenCL', 'vendors');
const THIS_FILE = fileURLToPath(import.meta.url);
const TIME_LIMIT_MS = 90_000;
const ALL_DEVICES = 0xffffffff;
const COPY_HOST_POINTER = 32;

export const hasPocl = existsSync(vendorsOf('pocl'));

/** The runtimes that can give a second opinion. Intel's builds some images that PoCL cannot. */
export const PEERS = ['pocl', 'intel-rt'].filter((runtime) => existsSync(vendorsOf(runtime)));

/** The result of each program, from `image` (base64) or else from its source. It is null where the runtime fails. */
export function runOnPeer(runtime, programs, image) {
  if (programs.length === 0) return [];
  const cache = mkdtempSync(join(tmpdir(), 'offlane-pocl-'));
  const { stdout } = spawnSync(process.execPath, [THIS_FILE], {
    input: JSON.stringify({ programs, image }),
    env: {
      ...process.env,
      OCL_ICD_VENDORS: vendorsOf(runtime),
      LD_LIBRARY_PATH: runtime === 'pocl' ? '' : join(toolsFolder, runtime, 'lib'),
      POCL_CACHE_DIR: cache,
      POCL_WORK_GROUP_METHOD: 'cbs',
    },
    timeout: TIME_LIMIT_MS,
    encoding: 'utf8',
  });
  rmSync(cache, { recursive: true, force: true });
  const results = stdout.match(/^result \w+$/gm)?.map((line) => line.split(' ')[1]) ?? [];
  return results.length === programs.length
    ? results
    : [...results, null, ...runOnPeer(runtime, programs.slice(results.length + 1), image)];
}

function bindOpenCl() {
  const library = createRequire(import.meta.url)('koffi').load('libOpenCL.so.1');
  const check = (name, status) => {
    if (status !== 0) throw new Error(`${name} gave ${status}`);
  };
  return {
    /** Each argument is `[type, value]`. */
    call(name, ...args) {
      check(
        name,
        library.func(
          name,
          'int',
          args.map(([type]) => type),
        )(...args.map(([, value]) => value)),
      );
    },
    create(name, ...args) {
      const status = new Int32Array(1);
      const handle = library.func(name, 'uint64', [...args.map(([type]) => type), 'void*'])(
        ...args.map(([, value]) => value),
        status,
      );
      check(name, status[0]);
      return word(handle);
    },
  };
}

const word = (value) => ['uint64', value];
const data = (value) => ['void*', value];
const words = (values) => data(BigUint64Array.from(values, BigInt));
const NONE = word(0);

function serve({ programs, image }) {
  const { call, create } = bindOpenCl();
  const [platform, device] = [words([0]), words([0])];
  call('clGetPlatformIDs', word(1), platform, NONE);
  call('clGetDeviceIDs', word(platform[1][0]), word(ALL_DEVICES), word(1), device, NONE);
  const context = create('clCreateContext', NONE, word(1), device, NONE, NONE);
  const queue = create('clCreateCommandQueue', context, word(device[1][0]), NONE);
  const bytes = image && Buffer.from(image, 'base64');
  const built = bytes
    ? create('clCreateProgramWithIL', context, data(bytes), word(bytes.length))
    : create(
        'clCreateProgramWithSource',
        context,
        word(1),
        ['const char **', [programs.map(({ source }) => source).join('\n')]],
        NONE,
      );
  // Not optimising takes a third off the time. An image is run only to settle a difference, so it gets the usual way.
  const options = bytes ? '' : '-w -cl-opt-disable -DSINGLE_ENTRY';
  call('clBuildProgram', built, word(1), device, ['str', options], NONE, NONE);

  for (const program of programs) {
    const kernel = create('clCreateKernel', built, ['str', program.name]);
    const args = argumentsOf(program);
    const arrays = args.slice(0, -1);
    const buffers = arrays.map((array) =>
      create('clCreateBuffer', context, word(COPY_HOST_POINTER), word(array.byteLength), data(array)),
    );
    for (const [index, [, handle]] of buffers.entries())
      call('clSetKernelArg', kernel, word(index), word(8), words([handle]));
    call('clSetKernelArg', kernel, word(arrays.length), word(4), data(Uint32Array.of(args.at(-1))));
    const { global, local } = program.range;
    call(
      'clEnqueueNDRangeKernel',
      queue,
      kernel,
      word(global.length),
      NONE,
      words(global),
      words(local),
      NONE,
      NONE,
      NONE,
    );
    for (const [index, array] of arrays.entries()) {
      call(
        'clEnqueueReadBuffer',
        queue,
        buffers[index],
        word(1),
        NONE,
        word(array.byteLength),
        data(array),
        NONE,
        NONE,
        NONE,
      );
    }
    console.log(`result ${resultOf(args)}`);
  }
}

if (process.argv[1] === THIS_FILE) serve(JSON.parse(readFileSync(0, 'utf8')));
