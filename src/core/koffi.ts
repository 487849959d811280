/** The one place that loads koffi, which can be configured only before its first library is opened. */

import { requireModule } from './location.js';

export type Koffi = typeof import('koffi');

/** Foreign calls run on koffi's own stacks, and a driver's compiler needs one as deep as a main thread's. */
export const COMPILER_STACK_BYTES = 8 * 2 ** 20;

let koffi: Koffi | undefined;

export function loadKoffi(): Koffi {
  if (koffi) return koffi;
  koffi = requireModule('koffi') as Koffi;
  try {
    koffi.config({ sync_stack_size: COMPILER_STACK_BYTES, async_stack_size: COMPILER_STACK_BYTES });
  } catch {
    // The application has used koffi already, so its settings stand.
  }
  return koffi;
}

/** Whether a driver's compiler can run in an asynchronous call. If not, it must run on the calling thread. */
export function canCompileAsync(): boolean {
  return (loadKoffi().config().async_stack_size ?? 0) >= COMPILER_STACK_BYTES;
}
