import { MiB } from '../bytes.js';
import { hasCode } from '../checks.js';
import { Handle } from '../lifetime.js';
import type { Fence } from '../schedule/command.js';
import { askForTurn } from '../schedule/poller.js';
import { waitBriefly } from '../schedule/waits.js';

const LEAST_COLLECTION_BYTES = 512 * MiB;
const LARGE_ARRAY_BYTES = MiB;
/** Work in flight may hold memory that is already disposed of. An endless kernel must not hang an allocation. */
const MAX_WAIT_MS = 10_000;

interface Reclaimable {
  trim(): void;
  allPendingWork(): Fence[];
}

/** Every context, since they all draw on the same devices. */
export const reclaimable = new Set<Reclaimable>();

/** The bytes of all blocks that are retained, and of those that only wait for work in flight. */
export const usage = { retainedBytes: 0, retiringBytes: 0 };
let collectAtBytes = LEAST_COLLECTION_BYTES;

/** Collects each time that the memory in use has doubled, for memory that would exhaust the machine before it failed. */
export function beforeAllocating(bytes: number): void {
  if (bytes >= LARGE_ARRAY_BYTES) askForTurn();
  if (usage.retainedBytes < collectAtBytes) return;
  Handle.closeDropped();
  collectAtBytes = Math.max(2 * (usage.retainedBytes + bytes), LEAST_COLLECTION_BYTES);
}

function trimPools(): void {
  for (const context of reclaimable) context.trim();
}

function waitForRetiringMemory(): void {
  const deadline = performance.now() + MAX_WAIT_MS;
  while (usage.retiringBytes > 0 && performance.now() < deadline) {
    const busy = [...reclaimable]
      .flatMap((context) => context.allPendingWork())
      .filter(({ stream }) => stream.canBlock);
    if (busy.length === 0) return;
    for (const { stream } of busy) waitBriefly(stream);
  }
}

/** Tries an allocation again after each of ever dearer ways to make room. */
export function withReclaim<T>(allocate: () => T, mayWait: boolean): T {
  const remedies = [() => {}, Handle.closeDropped, ...(mayWait ? [waitForRetiringMemory] : [])];
  for (const remedy of remedies) {
    try {
      return allocate();
    } catch (error) {
      if (!hasCode(error, 'OUT_OF_MEMORY')) throw error;
    }
    remedy();
    trimPools();
  }
  return allocate();
}

/** For work that is dear to repeat. It is tried once more, after every remedy that does not block. */
export async function withReclaimAsync<T>(attempt: () => Promise<T>): Promise<T> {
  try {
    return await attempt();
  } catch (error) {
    if (!hasCode(error, 'OUT_OF_MEMORY')) throw error;
  }
  Handle.closeDropped();
  trimPools();
  return attempt();
}
