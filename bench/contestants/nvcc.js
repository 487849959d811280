// kernels.cl as nvcc builds it, launched by bare calls to the CUDA driver.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import koffi from 'koffi';
import { argumentsForC } from '../workloads.js';
import { bindChecked, handleFrom } from './foreign.js';

const cu = bindChecked('libcuda.so.1', {
  cuInit: 'uint',
  cuDevicePrimaryCtxRetain: 'void *, int',
  cuCtxSetCurrent: 'uint64',
  cuStreamCreate: 'void *, uint',
  cuStreamSynchronize: 'uint64',
  cuModuleLoadData: 'void *, void *',
  cuModuleGetFunction: 'void *, uint64, const char *',
  cuMemAlloc_v2: 'void *, size_t',
  cuMemFree_v2: 'uint64',
  cuMemcpyHtoD_v2: 'uint64, void *, size_t',
  cuMemcpyDtoH_v2: 'void *, uint64, size_t',
  cuLaunchKernel: 'uint64, uint, uint, uint, uint, uint, uint, uint, uint64, void *, void *',
});

function compile(nvcc, architecture) {
  const paths = ['opencl-on-cuda.h', '../kernels.cl', '../../build/bench/kernels.cubin'];
  const [header, source, cubin] = paths.map((path) => fileURLToPath(new URL(path, import.meta.url)));
  execFileSync(nvcc, ['-O3', `-arch=${architecture}`, '-cubin', '-x', 'cu', '-include', header, source, '-o', cubin]);
  return readFileSync(cubin);
}

function upload(array) {
  const address = handleFrom((place) => cu.cuMemAlloc_v2(place, array.byteLength));
  cu.cuMemcpyHtoD_v2(address, array, array.byteLength);
  return address;
}

/** Blocks of 256 threads, as CUDA programs usually have. */
function blockFor({ global, local }) {
  const [x, y = 1] = local ?? (global.length === 2 ? [32, 8] : [Math.min(global[0], 256)]);
  return [x, y];
}

export function open({ nvcc, ordinal, architecture }) {
  cu.cuInit(0);
  cu.cuCtxSetCurrent(handleFrom((place) => cu.cuDevicePrimaryCtxRetain(place, ordinal)));
  const stream = handleFrom((place) => cu.cuStreamCreate(place, 0));
  const module = handleFrom((place) => cu.cuModuleLoadData(place, compile(nvcc, architecture)));
  // The driver reads each argument through a pointer, so they lie in one buffer that outlives every launch.
  const slots = new BigUint64Array(64);
  const pointers = slots.map((_, index) => koffi.address(slots) + BigInt(index * slots.BYTES_PER_ELEMENT));

  return (workload) => {
    const kernel = handleFrom((place) => cu.cuModuleGetFunction(place, module, workload.name));
    const args = argumentsForC(workload);
    const values = args.map(({ array, scalar }) => (array ? upload(array) : BigInt(new Uint32Array(scalar.buffer)[0])));
    slots.set(values);
    const [width, height = 1] = workload.range.global;
    const [x, y] = blockFor(workload.range);
    return {
      launch: () => cu.cuLaunchKernel(kernel, width / x, height / y, 1, x, y, 1, 0, stream, pointers, null),
      finish: () => cu.cuStreamSynchronize(stream),
      read() {
        const [result] = workload.args;
        cu.cuMemcpyDtoH_v2(result, values[0], result.byteLength);
        return result;
      },
      dispose() {
        for (const address of values.filter((_, index) => args[index].array)) cu.cuMemFree_v2(address);
      },
    };
  };
}
