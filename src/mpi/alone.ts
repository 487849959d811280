import { copyBytes, copyOf } from '../runtime/bytes.js';
import type { Library, Pointer, Request } from './library.js';

const DONE: Request = () => true;

function copy(to: Pointer, from: Pointer, bytes: number): Request {
  copyBytes((to as Uint8Array).subarray(0, bytes), (from as Uint8Array).subarray(0, bytes));
  return DONE;
}

/** Stands in for MPI in a world of one, where every call is a copy at most. */
export function alone(): Library {
  /** By tag, what has been sent and not yet received. */
  const posted = new Map<number, Uint8Array[]>();
  return {
    rank: 0,
    size: 1,
    localRank: 0,
    coreSharers: 1,
    takesDeviceMemory: () => false,
    send(from, bytes, _, tag) {
      posted.set(tag, [...(posted.get(tag) ?? []), copyOf((from as Uint8Array).subarray(0, bytes))]);
      return DONE;
    },
    receive: (to, _bytes, _peer, tag) => () => {
      const message = posted.get(tag)?.shift();
      return message !== undefined && copy(to, message, message.length)();
    },
    broadcast: () => DONE,
    allReduce: () => DONE,
    allGather: copy,
    allToAll: copy,
    finalize() {},
    abort(status) {
      process.exitCode = status;
    },
  };
}
