import { ENTRY_NAME, Status } from '../../../codegen/lanes/frame.js';
import { loadKoffi } from '../../../core/koffi.js';
import { Control, type Executable, type ThreadData } from '../protocol.js';

/** Runs the groups that the thread's frame describes, and gives a `Status`. */
export type Entry = (limit: number) => number;

function linkWasm(module: WebAssembly.Module, { memory, frame }: ThreadData): Entry {
  const run = new WebAssembly.Instance(module, { host: { memory } }).exports[ENTRY_NAME] as (frame: number) => number;
  return () => {
    try {
      return run(frame);
    } catch (error) {
      // Division is guarded, so the only traps are accesses.
      if (error instanceof WebAssembly.RuntimeError) return Status.wildAccess;
      throw error;
    }
  };
}

/** Makes the function that links native code for this thread. Shared memory never moves, so addresses are taken once. */
function nativeLinker({ memory, frame, control, index }: ThreadData): (address: bigint) => Entry {
  const koffi = loadKoffi();
  const base = koffi.address(new Uint8Array(memory.buffer, 0, 1));
  const running = koffi.address(control.subarray(Control.running + index * Control.wordsPerThread));
  const polls = running + BigInt(Int32Array.BYTES_PER_ELEMENT);
  // Once this thread is being terminated, a call into its JavaScript fails, and its result is that of an earlier call.
  const echo = koffi.register((count: number) => count, koffi.pointer(koffi.proto('uint32', ['uint32'])));
  const signature = koffi.proto('int', ['uintptr', 'uint32', 'uint32', 'uintptr', 'uintptr', 'uintptr']);
  return (address) => {
    const run = koffi.decode(address, signature) as (...args: (number | bigint)[]) => number;
    return (limit) => run(base, frame, limit, running, polls, echo);
  };
}

let linkNative: ((address: bigint) => Entry) | undefined;

export function link(executable: Executable, data: ThreadData): Entry {
  if (executable.kind === 'wasm') return linkWasm(executable.module, data);
  linkNative ??= nativeLinker(data);
  return linkNative(executable.address);
}
