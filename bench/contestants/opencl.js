// kernels.spv on the OpenCL runtime that the environment names.
import { readFileSync } from 'node:fs';
import koffi from 'koffi';
import { argumentsForC } from '../workloads.js';
import { bindChecked, handleFrom } from './foreign.js';

const LIBRARY = 'libOpenCL.so.1';
const CL_DEVICE_TYPE_CPU = 2;
const CL_MEM_COPY_HOST_PTR = 32;

const cl = bindChecked(LIBRARY, {
  clGetPlatformIDs: 'uint, void *, void *',
  clGetDeviceIDs: 'uint64, uint64, uint, void *, void *',
  clBuildProgram: 'uint64, uint, void *, void *, void *, void *',
  clSetKernelArg: 'uint64, uint, size_t, void *',
  clEnqueueNDRangeKernel: 'uint64, uint64, uint, void *, void *, void *, uint, void *, void *',
  clEnqueueReadBuffer: 'uint64, uint64, uint, size_t, size_t, void *, uint, void *, void *',
  clFinish: 'uint64',
  clReleaseMemObject: 'uint64',
});

/** Calls a function that returns a handle, and writes its status through a last parameter. */
function create(name, parameters, ...args) {
  const status = new Int32Array(1);
  const handle = koffi.load(LIBRARY).func(`uint64 ${name}(${parameters}, void *)`)(...args, status);
  if (status[0] !== 0) throw new Error(`${name} gave status ${status[0]}`);
  return BigInt(handle);
}

export function open() {
  const platform = handleFrom((place) => cl.clGetPlatformIDs(1, place, null));
  const device = handleFrom((place) => cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, place, null));
  const devices = BigUint64Array.of(device);
  const context = create('clCreateContext', 'void *, uint, void *, void *, void *', null, 1, devices, null, null);
  const queue = create('clCreateCommandQueue', 'uint64, uint64, uint64', context, device, 0);
  const build = (image) => {
    const built = create('clCreateProgramWithIL', 'uint64, void *, size_t', context, image, image.length);
    cl.clBuildProgram(built, 0, null, null, null, null);
    return built;
  };
  let program;

  const upload = (array) =>
    create('clCreateBuffer', 'uint64, uint64, size_t, void *', context, CL_MEM_COPY_HOST_PTR, array.byteLength, array);

  const bind = (workload) => {
    program ??= build(readFileSync(new URL('../kernels.spv', import.meta.url)));
    const kernel = create('clCreateKernel', 'uint64, const char *', program, workload.name);
    const args = argumentsForC(workload).map(({ array, scalar }) => scalar ?? BigUint64Array.of(upload(array)));
    const buffers = args.filter((arg) => arg instanceof BigUint64Array).map(([handle]) => handle);
    const { global, local } = workload.range;
    const [globalSizes, localSizes] = [global, local].map((sizes) =>
      sizes ? BigUint64Array.from(sizes, BigInt) : null,
    );
    return {
      launch() {
        for (const [index, arg] of args.entries()) cl.clSetKernelArg(kernel, index, arg.byteLength, arg);
        cl.clEnqueueNDRangeKernel(queue, kernel, global.length, null, globalSizes, localSizes, 0, null, null);
      },
      finish: () => cl.clFinish(queue),
      read() {
        const [result] = workload.args;
        cl.clEnqueueReadBuffer(queue, buffers[0], 1, 0, result.byteLength, result, 0, null, null);
        return result;
      },
      dispose() {
        for (const buffer of buffers) cl.clReleaseMemObject(buffer);
      },
    };
  };
  return Object.assign(bind, { build });
}
