/** The driver's compiler and loader. The context must be current. */
import { loadKoffi } from '../../core/koffi.js';
import { ownedHandles } from '../ownership.js';
import { CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, type Handle, JitInput } from './generated/api.js';
import { nativeFormatOf, readyForDriver } from './images.js';
import { addressOf, cu, secondSlot, slot } from './library.js';
import type { PrimaryContext } from './primary-context.js';

const LOG_BYTES = 2 ** 14;

/** Options that collect the compiler's errors. The driver keeps pointers to them for as long as it compiles. */
class ErrorLog {
  private readonly text = Buffer.from(new ArrayBuffer(LOG_BYTES));
  readonly keys = new Int32Array(new ArrayBuffer(8));
  readonly values = new BigUint64Array(new ArrayBuffer(16));

  constructor() {
    this.keys.set([CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]);
    this.values.set([addressOf(this.text), BigInt(LOG_BYTES - 1)]);
  }

  read(): string {
    return this.text.toString('utf8', 0, this.text.indexOf(0)).trim();
  }
}

/** Compiles and links native images into one cubin. */
export function link(context: PrimaryContext, images: readonly Uint8Array[]): Uint8Array {
  const log = new ErrorLog();
  context.check(cu.cuLinkCreate(log.keys.length, log.keys, log.values, slot.words), 'start its compiler');
  const state = slot.number;
  try {
    for (const [index, image] of images.entries()) {
      const bytes = readyForDriver(image);
      const status = cu.cuLinkAddData(
        state,
        JitInput[nativeFormatOf(image)!],
        bytes,
        bytes.length,
        `image ${index}`,
        0,
        null,
        null,
      );
      context.check(status, 'compile the program', log.read());
    }
    context.check(cu.cuLinkComplete(state, slot.words, secondSlot.words), 'link the program', log.read());
    return Uint8Array.from(loadKoffi().decode(slot.address, 'uint8', secondSlot.number));
  } finally {
    cu.cuLinkDestroy(state);
  }
}

export function loadModule(context: PrimaryContext, image: Uint8Array): Handle {
  const log = new ErrorLog();
  const status = cu.cuModuleLoadDataEx(slot.words, readyForDriver(image), log.keys.length, log.keys, log.values);
  context.check(status, 'load the program', log.read());
  ownedHandles.add(slot.address);
  return slot.number;
}

export function unloadModule(module: Handle): void {
  ownedHandles.delete(BigInt(module));
  cu.cuModuleUnload(module);
}

export function findFunction(context: PrimaryContext, module: Handle, name: string): Handle {
  context.check(cu.cuModuleGetFunction(slot.words, module, name), `load kernel "${name}"`);
  return slot.number;
}
