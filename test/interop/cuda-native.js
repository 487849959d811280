// Stands for a native library that uses CUDA's driver in the same process. Any failed call throws.
import assert from 'node:assert/strict';

export * from 'offlane/cuda';

/** `library` is libcuda, as koffi opened it. */
export function nativeCuda(library) {
  /** A parameter is passed as its value suggests: a number as an int, a bigint as 64 bits, and the rest as pointers. */
  const status = (name, ...args) => {
    const types = args.map((value) => ({ number: 'int', bigint: 'uint64' })[typeof value] ?? 'void *');
    return library.func(name, 'int', types)(...args);
  };
  const call = (name, ...args) => assert.equal(status(name, ...args), 0, name);
  const create = (name, ...args) => {
    const out = new BigUint64Array(1);
    call(name, out, ...args);
    return out[0];
  };
  const within = (context, body) => {
    call('cuCtxPushCurrent_v2', context);
    try {
      return body();
    } finally {
      create('cuCtxPopCurrent_v2');
    }
  };
  const createContext = () => {
    create('cuCtxCreate_v2', 0, 0);
    return create('cuCtxPopCurrent_v2');
  };
  const MEMORY_TYPE = 2;
  const isAllocated = (address) => status('cuPointerGetAttribute', new BigUint64Array(1), MEMORY_TYPE, address) === 0;
  return { call, create, within, createContext, isAllocated };
}
