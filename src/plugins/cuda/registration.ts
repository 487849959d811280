/** Pins a user's buffer and maps it for the devices, so that kernels work on it where it lies. */
import { loadKoffi } from '../../core/koffi.js';
import type { AddressedBuffer } from '../common.js';
import { CU_MEMHOSTREGISTER_DEVICEMAP, CU_MEMHOSTREGISTER_PORTABLE, Status } from './generated/api.js';
import { cu, slot } from './library.js';
import type { PrimaryContext } from './primary-context.js';

interface Registration {
  /** Its memory must outlast the registration. */
  readonly shared: SharedArrayBuffer;
  readonly bytes: number;
  /** The registration ends with the context in which it was made. */
  readonly context: PrimaryContext;
  users: number;
}

/** By the CPU's address. The driver registers memory only once in a process. */
const registrations = new Map<bigint, Registration>();

function begin(context: PrimaryContext, shared: SharedArrayBuffer, start: bigint): Registration | undefined {
  const bytes = shared.byteLength;
  const flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
  if (context.within(() => cu.cuMemHostRegister(start, bytes, flags)) !== Status.SUCCESS) return undefined;
  return registrations.set(start, { shared, bytes, context, users: 0 }).get(start);
}

/** Undefined if the driver refuses, as it does where another thread has registered the buffer, and may end that at any time. */
export function register(context: PrimaryContext, shared: SharedArrayBuffer): AddressedBuffer | undefined {
  const start = BigInt(loadKoffi().address(new Uint8Array(shared, 0, 1)));
  const registration = registrations.get(start) ?? begin(context, shared, start);
  if (registration?.context !== context || registration.bytes < shared.byteLength) return undefined;
  registration.users++;
  const free = () =>
    context.freeWhenIdle(() => {
      if (--registration.users > 0) return;
      registrations.delete(start);
      cu.cuMemHostUnregister(start);
    });
  if (context.within(() => cu.cuMemHostGetDevicePointer(slot.words, start, 0)) !== Status.SUCCESS) return void free();
  const map = (offset: number, bytes: number) => new Uint8Array(shared, offset, bytes);
  return { address: slot.address, bytes: registration.bytes, map, free };
}
