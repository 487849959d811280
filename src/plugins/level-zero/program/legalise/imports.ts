/**
 * A driver resolves most of the built-in functions that a producer leaves as mangled imports. Release 26.27 of Intel's
 * ends the process on the atomics that return a bool, and no release has the functions that take an event.
 */
import { OffloadError } from '../../../../core/error.js';
import { reflect } from '../../../../spirv/reflect.js';

const BEYOND_DRIVERS =
  /^_Z\d+(atomic_compare_exchange_[a-z_]+|atomic_flag_[a-z_]+|async_work_group_[a-z_]+|wait_group_events)/;

export function checkImports(spirv: Uint8Array): void {
  for (const symbol of reflect(spirv).imports) {
    const name = BEYOND_DRIVERS.exec(symbol)?.[1];
    if (!name) continue;
    const problem = `the image leaves ${name} as an import (${symbol}), which Intel's drivers cannot resolve`;
    const remedy = 'Compile it with clang 22 or llvm-spirv, which turn it into an instruction';
    throw new OffloadError('UNSUPPORTED', `Cannot build for Level Zero: ${problem}. ${remedy}.`);
  }
}
