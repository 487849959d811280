/** A context that native code made: a device's primary one, or another. */
import { OffloadError } from '../../core/error.js';
import type { Foreign } from '../ownership.js';
import { CudaContext } from './context.js';
import { CudaDevice } from './device.js';
import type { Handle } from './generated/api.js';
import { cu, secondSlot, slot } from './library.js';
import { PrimaryContext } from './primary-context.js';
import { check } from './status.js';

/** It is used as a primary context is, but is neither retained nor released. */
class OtherContext extends PrimaryContext {
  private readonly given: Handle;

  constructor(device: number, handle: Handle) {
    super(device);
    this.given = handle;
  }

  protected override open(): Handle {
    return this.given;
  }

  protected override close(): void {}
}

function deviceOf(context: Handle): number {
  check(cu.cuCtxPushCurrent(context), 'use the context');
  const status = cu.cuCtxGetDevice(slot.words);
  cu.cuCtxPopCurrent(secondSlot.words);
  check(status, "find the context's device");
  return slot.int;
}

function isPrimary({ handle, context }: CudaDevice, candidate: Handle): boolean {
  // Retaining a primary context that is not active would create it.
  check(cu.cuDevicePrimaryCtxGetState(handle, secondSlot.words, slot.words), "read the primary context's state");
  if (slot.int === 0) return false;
  context.retain();
  const primary = context.handle;
  context.release();
  return primary === candidate;
}

export class ForeignContext extends CudaContext {
  private readonly letGo: () => void;

  constructor(devices: readonly CudaDevice[], foreign: Foreign) {
    const handle = Number(foreign.handle);
    const ordinal = deviceOf(handle);
    const [device] = devices;
    if (devices.length > 1 || device.handle !== ordinal) {
      throw new OffloadError('INVALID_ARGUMENT', `makeContext: the context's one device is makeDevice(${ordinal}n)`);
    }
    const primary = isPrimary(device, handle);
    super([primary ? device : new CudaDevice(ordinal, device.cudaVersion, new OtherContext(ordinal, handle))]);
    this.letGo = () =>
      foreign.release(() => (primary ? cu.cuDevicePrimaryCtxRelease(ordinal) : cu.cuCtxDestroy(handle)));
  }

  override destroy(): void {
    super.destroy();
    this.letGo();
  }
}
