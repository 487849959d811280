/** The kinds of memory that an arena can lie in. */
import type { NativeMemory } from '../../../codegen/c/caller-memory.js';
import { FAR_START } from '../../../codegen/lanes/frame.js';
import { encodeFarMemory, encodeModule, PAGE_BYTES } from '../../../codegen/wasm/binary.js';
import { attempt } from '../../../core/attempt.js';
import type { Backing } from './arena.js';

/** A WebAssembly memory, or a buffer that stands in for one. */
export type SharedMemory = WebAssembly.Memory | { readonly buffer: SharedArrayBuffer };

export function sharedBacking(memory: SharedMemory, start: number, bytes: number): Backing {
  const grow = (wanted: number) => {
    const pages = (wanted - memory.buffer.byteLength) / PAGE_BYTES;
    if (pages <= 0 || !('grow' in memory)) return;
    // A 64-bit memory counts its pages in a bigint, except in the first engines to have one.
    if (start === 0 || attempt(() => memory.grow(BigInt(pages))) === undefined) memory.grow(pages);
  };
  return { start, bytes, grow, bytesAt: (offset, length) => new Uint8Array(memory.buffer, offset, length) };
}

/** It is as large as the system allows, from `least` to `most` bytes. */
export function reservedBacking(native: NativeMemory, least: number, most: number): Backing | undefined {
  for (let wanted = most; wanted >= least; wanted *= 0.75) {
    const bytes = wanted - (wanted % PAGE_BYTES);
    const base = native.reserve(bytes);
    const bytesAt = (offset: number, length: number) => new Uint8Array(native.view(base + offset, length));
    if (base) return { start: FAR_START + base, bytes, bytesAt };
  }
  return undefined;
}

/** Whether WebAssembly can have a 64-bit memory beside its 32-bit one. */
export function engineHasFarMemory(): boolean {
  return WebAssembly.validate(encodeModule([], 2));
}

export function createFarMemory(): WebAssembly.Memory | undefined {
  const create = () => new WebAssembly.Instance(new WebAssembly.Module(encodeFarMemory()), {}).exports.far;
  return attempt(create) as WebAssembly.Memory | undefined;
}
