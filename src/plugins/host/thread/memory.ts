import type { Caller } from '../../../codegen/c/caller.js';
import { loadCaller } from '../../../codegen/c/library-file.js';
import { FAR_START } from '../../../codegen/lanes/frame.js';
import type { BulkMemory } from '../../../codegen/wasm/bulk.js';
import type { HeapShare } from '../heap.js';
import { isInWindow } from '../memory/windows.js';
import type { ThreadSetup } from '../protocol.js';

let caller: Caller | undefined;

export function callerOf(bytes: Uint8Array): Caller {
  caller ??= loadCaller(bytes);
  return caller;
}

/** The heap as a thread's own code reaches it, by near and far addresses alike. */
export class ThreadMemory implements BulkMemory {
  private readonly heap: HeapShare;
  private readonly bulk: BulkMemory | undefined;
  private nearBase: number | undefined;
  private lastWords: { address: number; words: Int32Array } | undefined;

  constructor({ bulk, ...heap }: ThreadSetup) {
    this.heap = heap;
    if (!('grow' in heap.memory)) return;
    this.bulk = new WebAssembly.Instance(bulk, { host: { memory: heap.memory } }).exports as unknown as BulkMemory;
  }

  copy(to: number, from: number, bytes: number): void {
    if (this.bulk && to < FAR_START && from < FAR_START) this.bulk.copy(to, from, bytes);
    else if (this.heap.far) this.bufferAt(to, bytes).fill(this.bufferAt(from, bytes));
    else this.caller.copy(this.realAddress(to), this.realAddress(from), bytes);
  }

  fill(to: number, byte: number, bytes: number): void {
    if (this.bulk && to < FAR_START) this.bulk.fill(to, byte, bytes);
    else if (this.heap.far) this.bufferAt(to, bytes).fill(byte);
    else this.caller.fill(this.realAddress(to), byte, bytes);
  }

  /** For an address that a kernel gave. Undefined if the bytes are not the heap's. */
  wordsAt(address: number, bytes: number): Int32Array | undefined {
    const { memory: near, far, windows } = this.heap;
    const [memory, offset] = address < FAR_START ? [near, address] : [far, address - FAR_START];
    if (memory) {
      return offset + bytes <= memory.buffer.byteLength ? new Int32Array(memory.buffer, offset, bytes / 4) : undefined;
    }
    if (!isInWindow(windows, { start: address, bytes })) return undefined;
    // Node frees such a buffer only from the event loop, which this thread never returns to.
    if (this.lastWords?.address !== address) {
      this.lastWords = { address, words: new Int32Array(this.caller.view(offset, bytes)) };
    }
    return this.lastWords.words;
  }

  private get caller(): Caller {
    return callerOf(this.heap.callerBytes!);
  }

  /** On shared memory, only a `Buffer` fills and copies with the C library's own functions. */
  private bufferAt(address: number, bytes: number): Buffer {
    const { memory: near, far } = this.heap;
    if (address < FAR_START) return Buffer.from(near.buffer, address, bytes);
    return Buffer.from(far!.buffer, address - FAR_START, bytes);
  }

  private realAddress(address: number): number {
    if (address >= FAR_START) return address - FAR_START;
    this.nearBase ??= this.caller.addressOf(new Uint8Array(this.heap.memory.buffer, 0, 1));
    return this.nearBase + address;
  }
}
