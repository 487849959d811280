/** What the host asks of the operating system about memory. Native code asks through its caller, and the rest through koffi. */
import { readFileSync } from 'node:fs';
import { freemem, totalmem } from 'node:os';
import type { NativeMemory } from '../../../codegen/c/caller-memory.js';
import { attempt } from '../../../core/attempt.js';
import { loadKoffi } from '../../../core/koffi.js';

export type System = Pick<NativeMemory, 'addressOf' | 'view' | 'advise'>;

/** Other systems number their advice differently, and have none that is sure to leave zeros. */
export const TAKES_ADVICE = process.platform === 'linux';
export const Advice = { discard: 4, hugePages: 14 } as const;

let throughKoffi: System | undefined | null = null;

function bindKoffi(): System {
  const koffi = loadKoffi();
  let madvise: System['advise'] | undefined;
  return {
    addressOf: (view) => Number(koffi.address(view)),
    view: (address, bytes) => koffi.view(BigInt(address), bytes),
    advise(address, bytes, advice) {
      madvise ??= koffi.load(null).func('int madvise(uintptr_t start, size_t bytes, int advice)');
      return madvise!(address, bytes, advice);
    },
  };
}

/** Undefined where koffi does not load. */
export function systemThroughKoffi(): System | undefined {
  if (throughKoffi === null) throughKoffi = attempt(bindKoffi);
  return throughKoffi;
}

/** The machine's memory, or a container's share of it. */
export function machineBytes(): number {
  return Math.min(totalmem(), process.constrainedMemory?.() || Infinity);
}

/** What can be touched without swapping. Only Linux counts the caches that it would give up. */
export function availableBytes(): number {
  return process.platform === 'linux' ? freemem() : Infinity;
}

/** The address space that `ulimit -v` leaves to the process. */
export function addressRoom(): number {
  const read = (file: string, field: RegExp) => attempt(() => readFileSync(file, 'latin1'))?.match(field)?.[1];
  const limit = process.platform === 'linux' && read('/proc/self/limits', /^Max address space +(\d+)/m);
  return limit ? Number(limit) - 1024 * Number(read('/proc/self/status', /^VmSize:\s+(\d+)/m) ?? 0) : Infinity;
}
