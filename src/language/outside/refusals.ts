/** What a kernel is told about the values around it. */
import type { Conflict } from '../values.js';

/** It is an error only if the kernel reads it. */
export function unusable(name: string, what: string, remedy?: string): Conflict {
  const reason = `\`${name}\` is ${what}, which a kernel cannot use`;
  return {
    kind: 'conflict',
    reason: `${reason}. ${remedy ?? 'Compute what you need outside, and pass it as an argument'}`,
  };
}

export function whyConstant(name: string): string {
  return `\`${name}\` is from outside the kernel, which cannot change it. Work on a copy, or write results to an array argument`;
}
