/** The object of the `interop` construct. The driver's handles belong to Offlane's process, so a program gets none. */
import { openMpIdentityOf } from '../../runtime/interop/openmp.js';
import type { Target } from './target.js';

const PROPERTIES = 9;
const TEXT_BYTES = 32;

/** The shim's struct: a value for each property, which is -1 for none, and then a text for each. */
export function interopPayload({ device, number }: Target): Buffer {
  const identity = openMpIdentityOf(device.backend);
  const known = [
    identity?.runtimeId,
    identity?.runtimeName,
    identity?.vendor ?? 0,
    identity?.vendorName ?? 'unknown',
    number,
  ];
  const payload = Buffer.alloc(PROPERTIES * (8 + TEXT_BYTES)).fill(0xff, 0, 8 * PROPERTIES);
  for (const [index, value] of known.entries()) {
    if (value !== undefined) payload.writeBigInt64LE(typeof value === 'number' ? BigInt(value) : 0n, 8 * index);
    if (typeof value === 'string') payload.write(value, 8 * PROPERTIES + TEXT_BYTES * index, TEXT_BYTES - 1);
  }
  return payload;
}
