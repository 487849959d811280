import { readFileSync } from 'node:fs';
import { f32, f64, i32, selectDevice, u8 } from 'offlane';
import { defineKernels } from '../../build/bench/kernels.js';
import { argumentsForC } from '../workloads.js';

const TYPES = new Map([f32, f64, i32, u8].map((type) => [type.arrayClass, type]));

/** `source` is "checked", "unchecked" or "default" for kernels.ts, and "clang" for kernels.spv. */
export async function open({ selector, source, buildOptions, collectsSums }) {
  const device = selectDevice(selector);
  const { queue } = device;
  const upload = (array) => device.alloc(TYPES.get(array.constructor), array);
  const program =
    source === 'clang' &&
    (await device.loadProgram(readFileSync(new URL('../kernels.spv', import.meta.url)), { buildOptions }));
  const kernels = defineKernels(source !== 'unchecked', source === 'default');

  const bind = (workload) => {
    const { name, range } = workload;
    const kernel = program ? program.kernel(name) : kernels[name];
    const args = program
      ? argumentsForC(workload).map(({ array, scalar }) => scalar ?? upload(array))
      : workload.args.map((arg) => (ArrayBuffer.isView(arg) ? upload(arg) : arg));
    return {
      launch: () => queue.launch(kernel, range, args),
      finish: () => (collectsSums && name === 'dotProduct' ? args[0].read() : queue.finish()),
      read: () => args[0].read(),
      dispose() {
        for (const arg of args) arg.dispose?.();
      },
    };
  };
  bind.build = async (image) => {
    const built = await device.loadProgram(image);
    for (const name of built.kernelNames) await device.prepare(built.kernel(name));
  };
  return bind;
}
