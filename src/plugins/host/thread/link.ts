import { ENTRY_NAME, Status } from '../../../codegen/lanes/frame.js';
import type { Executable, ThreadData } from '../protocol.js';

/** Compiled code, bound to one thread. */
export interface Entry {
  /** Runs the groups that the thread's frame describes, and gives a `Status`. */
  run(): number;
  release?(): void;
}

export function link(executable: Executable, { memory, frame }: ThreadData): Entry {
  if (executable.kind !== 'wasm') throw new Error('native code');
  const { exports } = new WebAssembly.Instance(executable.module, { host: { memory } });
  const run = exports[ENTRY_NAME] as (frame: number) => number;
  return {
    run() {
      try {
        return run(frame);
      } catch (error) {
        // Division is guarded, so the only traps are accesses.
        if (error instanceof WebAssembly.RuntimeError) return Status.wildAccess;
        throw error;
      }
    },
  };
}
