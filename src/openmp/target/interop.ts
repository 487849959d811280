/** The object of the `interop` construct. The driver's handles belong to Offlane's process, so a program gets none. */
import type { Target } from './target.js';

const PROPERTIES = 9;
const TEXT_BYTES = 32;

/** The shim's struct: a value for each property, which is -1 for none, and then a text for each. */
export function interopPayload({ number }: Target): Buffer {
  const payload = Buffer.alloc(PROPERTIES * (8 + TEXT_BYTES)).fill(0xff, 0, 8 * PROPERTIES);
  payload.writeBigInt64LE(BigInt(number), 8 * 4);
  return payload;
}
