import { ENTRY_NAME, Status } from '../../../codegen/lanes/frame.js';
import type { Observations, Observer } from '../../../core/observations.js';
import { type Executable, lineOf, type ThreadSetup } from '../protocol.js';
import { callerOf } from './memory.js';

/** Runs the groups that the thread's frame describes, and gives a `Status`. */
export type Entry = ((limit: number, observer?: Observer) => number) & { observations?: Observations };

function linkWasm(module: WebAssembly.Module, { memory, far, frame }: ThreadSetup): Entry {
  const linked = (observe?: Observer) =>
    new WebAssembly.Instance(module, { host: { memory, far, observe } }).exports[ENTRY_NAME] as (
      frame: number,
    ) => number;
  let run: ReturnType<typeof linked> | undefined;
  return (_, observer) => {
    try {
      // An observer serves one launch, so its instance is not kept.
      if (observer) return linked(observer)(frame);
      run ??= linked();
      return run(frame);
    } catch (error) {
      // Division is guarded, so the only traps are accesses.
      if (error instanceof WebAssembly.RuntimeError) return Status.wildAccess;
      throw error;
    }
  };
}

/** Shared memory never moves, so a view of its first byte serves however much it grows. */
function linkNative(
  address: bigint,
  callerBytes: Uint8Array,
  { memory, windows, frame, control, index }: ThreadSetup,
): Entry {
  const { call } = callerOf(callerBytes);
  const start = new Uint8Array(memory.buffer, 0, 1);
  const ownControl = control.subarray(lineOf(index));
  return (limit) => call(address, start, ownControl, frame, limit, windows);
}

export function link(executable: Executable, setup: ThreadSetup): Entry {
  if (executable.kind === 'wasm')
    return Object.assign(linkWasm(executable.module, setup), { observations: executable.observations });
  return linkNative(executable.address, executable.callerBytes, setup);
}
