import { type AddressedBuffer, mapAddress } from '../common.js';
import type { MemoryKind } from '../contract.js';
import type { MemoryFacts } from '../interop.js';
import { type Foreign, ownedHandles } from '../ownership.js';
import type { CudaDevice } from './device.js';
import {
  CU_MEM_ATTACH_GLOBAL,
  CU_MEMHOSTALLOC_DEVICEMAP,
  CU_MEMHOSTALLOC_PORTABLE,
  CU_MEMORYTYPE_HOST,
  PointerAttribute,
  Status,
} from './generated/api.js';
import { cu, slot } from './library.js';
import type { PrimaryContext } from './primary-context.js';

/** The CPU and every device see pinned and managed memory at one address. */
const ALLOCATORS: Readonly<Record<MemoryKind, (bytes: number) => number>> = {
  device: (bytes) => cu.cuMemAlloc(slot.words, bytes),
  shared: (bytes) => cu.cuMemAllocManaged(slot.words, bytes, CU_MEM_ATTACH_GLOBAL),
  host: (bytes) => cu.cuMemHostAlloc(slot.words, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP),
};

/** Memory that native code allocated comes with `foreign`, which decides whether it is ours to free. */
export function bufferAt(
  context: PrimaryContext,
  address: bigint,
  kind: MemoryKind,
  bytes: number,
  foreign?: Foreign,
): AddressedBuffer {
  const free = () => {
    ownedHandles.delete(address);
    if (kind === 'host') cu.cuMemFreeHost(address);
    else cu.cuMemFree(address);
  };
  const map =
    kind === 'device' ? undefined : (offset: number, length: number) => mapAddress(address + BigInt(offset), length);
  return { address, bytes, map, free: () => context.freeWhenIdle(foreign ? () => foreign.release(free) : free) };
}

export function allocate(
  { context, sharesManagedMemory }: CudaDevice,
  wanted: MemoryKind,
  bytes: number,
): AddressedBuffer {
  // Elsewhere, as on Windows, touching managed memory while any kernel runs ends the process.
  const kind = wanted === 'shared' && !sharesManagedMemory ? 'host' : wanted;
  context.call(`allocate ${bytes} bytes of ${wanted} memory`, () => {
    const status = ALLOCATORS[kind](bytes);
    return status === Status.OUT_OF_MEMORY && context.freeAll() ? ALLOCATORS[kind](bytes) : status;
  });
  ownedHandles.add(slot.address);
  return bufferAt(context, slot.address, kind, bytes);
}

/** Attributes are of several widths. The context must be current. */
function attributeOf(address: bigint, name: keyof typeof PointerAttribute): bigint | undefined {
  slot.words.fill(0);
  const status = cu.cuPointerGetAttribute(slot.words, PointerAttribute[name], address);
  return status === Status.SUCCESS ? slot.address : undefined;
}

export function findMemory({ context, sharesManagedMemory }: CudaDevice, address: bigint): MemoryFacts | undefined {
  return context.within(() => {
    const [base, bytes] = [attributeOf(address, 'RANGE_START_ADDR'), attributeOf(address, 'RANGE_SIZE')];
    if (!base || !bytes) return undefined;
    const range = { base, bytes: Number(bytes), device: undefined };
    if (attributeOf(address, 'IS_MANAGED')) return { ...range, kind: sharesManagedMemory ? 'shared' : 'device' };
    if (Number(attributeOf(address, 'MEMORY_TYPE')) === CU_MEMORYTYPE_HOST) return { ...range, kind: 'host' };
    return { ...range, kind: 'device', device: attributeOf(address, 'DEVICE_ORDINAL') };
  });
}
