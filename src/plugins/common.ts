/** Small helpers that several plugins need to meet the contract. */

import { constants } from 'node:buffer';
import { win32 } from 'node:path';
import type { DataSegment } from '../compiler/lowered.js';
import { OffloadError } from '../core/error.js';
import { loadKoffi } from '../core/koffi.js';
import type { BufferOffset, Capabilities, Discovery, DriverBuffer } from './contract.js';

export const ALL_CAPABILITIES: Capabilities = { addresses: true, mapping: true, blocking: true };

export function absent(reason: string, remedy: string): Discovery {
  return { drivers: [], absence: { reason, remedy } };
}

/** Every transfer goes through typed arrays over a driver's memory, which some runtimes forbid. */
export function absenceOfMapping(): Discovery | undefined {
  try {
    // Nothing reads this address.
    mapAddress(8n, 1);
    return undefined;
  } catch (error) {
    const reason = `This runtime allows no typed array over a driver's memory (${(error as Error).message}).`;
    return absent(reason, 'Under Electron, use the GPU from a separate Node.js process.');
  }
}

export type AddressedBuffer = DriverBuffer & { readonly address: bigint };

export function addressAt({ buffer, offset }: BufferOffset): bigint {
  return buffer.address! + BigInt(offset);
}

/** A program variable that the driver placed itself. It is freed with its module. */
export function variableAt(address: bigint, bytes: number): BufferOffset & { bytes: number } {
  return { buffer: { address, bytes, free() {} }, offset: 0, bytes };
}

/** The first bytes of a program's variables, when they lie at this address. The rest are zeros. */
export function initialData({ initialiser, relocations }: DataSegment, address: bigint): Uint8Array {
  const data = new Uint8Array(relocations.reduce((end, at) => Math.max(end, at + 8), initialiser.length));
  const view = new DataView(data.buffer);
  data.set(initialiser);
  for (const at of relocations) view.setBigUint64(at, view.getBigUint64(at, true) + address, true);
  return data;
}

/** A typed array over a driver's memory. */
export function mapAddress(address: bigint, bytes: number): Uint8Array {
  if (bytes <= constants.MAX_LENGTH) return new Uint8Array(loadKoffi().view(address, bytes));
  const limit = `this Node.js allows ${constants.MAX_LENGTH} in a typed array`;
  throw new OffloadError('UNSUPPORTED', `Cannot map ${bytes} bytes: ${limit}. Use device memory, or smaller arrays.`);
}

/** The error to throw once part of a launch has started. After `OUT_OF_MEMORY` the runtime would run that part again. */
export function afterPartialLaunch(error: unknown): unknown {
  const isRetried = error instanceof OffloadError && error.code === 'OUT_OF_MEMORY';
  return isRetried ? new OffloadError('DRIVER_ERROR', error.message, { cause: error }) : error;
}

/** Whether `OFFLANE_SOFT_F64` asks that every device computes doubles in software, as if it had none. */
export function forcesSoftF64(): boolean {
  const setting = process.env.OFFLANE_SOFT_F64 || '0';
  if (setting === '0' || setting === '1') return setting === '1';
  throw new OffloadError('INVALID_ARGUMENT', `OFFLANE_SOFT_F64 is "${setting}", but must be 0 or 1.`);
}

/** What `OFFLANE_INLINE_LIMIT` puts in the place of a target's `inlineLimit`. */
export function chosenInlineLimit(): number | undefined {
  const setting = process.env.OFFLANE_INLINE_LIMIT;
  if (!setting) return undefined;
  if (/^\d+$/.test(setting)) return Number(setting);
  throw new OffloadError('INVALID_ARGUMENT', `OFFLANE_INLINE_LIMIT is "${setting}", but must be a whole number.`);
}

/**
 * Where to load a driver's library from. Given a bare name, Windows would search the working folder and the PATH on a
 * machine without the driver, and run whatever it found there. Both vendors install theirs in the system's folder.
 */
export function driverLibrary(onWindows: string, elsewhere: string): string {
  if (process.platform !== 'win32') return elsewhere;
  const root = process.env.SystemRoot ?? '';
  return win32.join(/^[a-z]:\\/i.test(root) ? root : 'C:\\Windows', 'System32', onWindows);
}
