import { createHash } from 'node:crypto';

/** A digest of what a random program wrote. */
export function resultOf([out, counters]) {
  return createHash('sha256').update(out).update(counters).digest('hex').slice(0, 24);
}
