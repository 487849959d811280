/** Calls that all ranks make together. MPI matches them by order, so each waits for the one before. */
import { invalid } from '../runtime/checks.js';
import { failureIn, HEADER_BYTES, newBytes, readHeader, writeHeader } from './header.js';
import type { Job } from './job.js';
import type { Request } from './library.js';
import type { Exchange } from './progress.js';

/**
 * Takes the next place in the order. The exchange moves data only if every rank gives the same `call`, since MPI would
 * otherwise hang or give garbage. An error in place of `move` is passed to the others.
 */
export function collective(job: Job, call: string): (move: Iterable<Request, void, void> | Error) => Exchange {
  const { library } = job;
  const number = job.collectives++;
  return function* (move) {
    yield () => job.finishedCollectives === number;
    try {
      const own = writeHeader(newBytes(HEADER_BYTES), move instanceof Error ? move : call);
      const all = newBytes(HEADER_BYTES * library.size);
      yield job.unlessEnded(library.allGather(all, own, HEADER_BYTES, HEADER_BYTES), undefined, 'collectives', number);
      if (move instanceof Error) return;
      for (let peer = 0; peer < library.size; peer++) {
        const theirs = readHeader(all, peer * HEADER_BYTES);
        if (theirs === call) continue;
        throw (
          failureIn(theirs, peer) ?? invalid(`rank ${library.rank} calls ${call}, but rank ${peer} calls ${theirs}`)
        );
      }
      yield* move;
    } finally {
      job.finishedCollectives++;
    }
  };
}
