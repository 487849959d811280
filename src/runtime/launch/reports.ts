/** Fault records and print buffers: the memory in which a launch leaves what the CPU reads when it ends. */

import { OffloadError } from '../../core/error.js';
import { alignUp } from '../../core/numbers.js';
import { FaultRecord, type FaultSite, PrintBuffer } from '../../core/signature.js';
import { isOwnLine, showLine } from '../../language/syntax/lines.js';
import { afterPartialLaunch } from '../../plugins/common.js';
import type { Command as DriverCommand } from '../../plugins/contract.js';
import { describeAssertion } from '../../spirv/notes.js';
import { zeroBytes } from '../bytes.js';
import type { Region } from '../memory/block.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { ZERO } from '../memory/transfers.js';
import type { Command } from '../schedule/command.js';
import { sendPart } from '../schedule/send.js';
import type { Stream } from '../schedule/stream.js';
import { waitBriefly } from '../schedule/waits.js';
import type { LoadedKernel } from './kernel.js';
import { drainPrintBuffer, PRINT_BUFFER_BYTES, printBufferHeader } from './printing.js';

/** A cache line each, so that launches which overlap do not share one. */
const RECORD_BYTES = 64;

function allocateReport(memory: DeviceMemory, bytes: number): Region {
  const region = memory.allocateScratch(memory.device.native.tuning?.reportMemory ?? 'host', bytes);
  if (!region.block.chunk.zeroed) zeroBytes(region.mapped!);
  return region;
}

/** Some empty fault records, in memory that the CPU can read. */
export class FaultRecords {
  readonly region: Region;
  readonly #view: DataView;

  constructor(memory: DeviceMemory, count: number) {
    this.region = allocateReport(memory, count * RECORD_BYTES);
    const { buffer, byteOffset, length } = this.region.mapped!;
    this.#view = new DataView(buffer, byteOffset, length);
  }

  isSet(index: number): boolean {
    return this.#view.getUint32(index * RECORD_BYTES + FaultRecord.site, true) !== 0;
  }

  /** The error of a record that is set, which leaves it empty. `lengths` are those of the launch's arguments. */
  take(index: number, kernel: LoadedKernel, lengths: ArrayLike<number>): OffloadError {
    const at = index * RECORD_BYTES;
    const error = failedCheck(kernel, this.#view, at, lengths);
    this.region.mapped!.fill(0, at, at + RECORD_BYTES);
    return error;
  }
}

function failedCheck(kernel: LoadedKernel, view: DataView, at: number, lengths: ArrayLike<number>): OffloadError {
  const number = view.getUint32(at + FaultRecord.site, true);
  const { assertions } = kernel.notes;
  const failed =
    assertions && number === 1 && describeAssertion(assertions, view.getBigUint64(at + FaultRecord.detail, true));
  const site: FaultSite | undefined = failed ? { problem: failed } : kernel.signature?.faultSites[number - 1];
  if (!site)
    return new OffloadError('KERNEL_FAULT', `${kernel.name}: its fault record was overwritten by a stray store`);
  const workItem = [0, 1, 2].map((axis) => view.getBigUint64(at + FaultRecord.globalId + 8 * axis, true));
  const quote = site.line && !isOwnLine(site.line) ? `\n${showLine(site.line)}` : '';
  const place = `in work-item (${workItem.join(', ')})${quote}`;
  if ('problem' in site)
    return new OffloadError(
      failed ? 'KERNEL_FAULT' : (site.code ?? 'OVERFLOW'),
      `${kernel.name}: ${site.problem}, ${place}`,
    );
  const detail = at + FaultRecord.detail;
  const index = site.index === 'f64' ? view.getFloat64(detail, true) : view.getBigInt64(detail, true);
  const { argument = 0, axis } = typeof site.length === 'object' ? site.length : {};
  const where = axis === undefined ? argument : kernel.layout.bindings[argument].firstSize + axis;
  const length = typeof site.length === 'object' ? lengths[where] : site.length;
  const array = axis === undefined ? site.array : `axis ${axis} of ${site.array},`;
  const problem =
    typeof index === 'number' && !Number.isInteger(index) ? 'is not a whole number, for' : 'is out of bounds for';
  const message = `index ${index} ${problem} ${array}${length === undefined ? '' : ` of length ${length}`}, ${place}`;
  return new OffloadError('OUT_OF_BOUNDS', `${kernel.name}: ${message}`);
}

const MAX_PRINT_BUFFERS = 32;

/** The print buffers of one queue's launches. */
export class PrintBuffers {
  readonly #memory: DeviceMemory;
  readonly #stream: Stream;
  readonly #free: Region[] = [];
  #inUse = 0;

  constructor(memory: DeviceMemory, stream: Stream) {
    this.#memory = memory;
    this.#stream = stream;
  }

  /** Blocks while too many launches that print are pending. */
  makeRoom(): void {
    const stream = this.#stream;
    while (this.#inUse >= MAX_PRINT_BUFFERS && stream.canBlock && stream.isBusy) waitBriefly(stream);
  }

  take(): Region {
    let buffer = this.#free.pop();
    if (!buffer) {
      buffer = allocateReport(this.#memory, PRINT_BUFFER_BYTES);
      buffer.mapped!.set(printBufferHeader());
    }
    this.#inUse++;
    return buffer;
  }

  /** Prints what a launch left in a buffer, and takes that back. */
  print(kernel: LoadedKernel, buffer: Region): void {
    this.#inUse--;
    this.#free.push(buffer);
    drainPrintBuffer(kernel, buffer.mapped!, this.#memory.context.print);
  }

  destroy(): void {
    for (const { block } of this.#free) block.release();
  }
}

/**
 * Reports in the device's own memory, for launches that cannot be given the CPU's: those of a native graph, and those of a
 * device without mapping. After the launches they are copied to the CPU's, and emptied for the next.
 */
export class DeviceReports {
  readonly region: Region;
  readonly #recordBytes: number;

  constructor(memory: DeviceMemory, records: number, printBuffers: number) {
    this.#recordBytes = alignUp(records * RECORD_BYTES, 256);
    const contents = new Uint8Array(this.#recordBytes + printBuffers * PRINT_BUFFER_BYTES);
    for (let at = this.#recordBytes; at < contents.length; at += PRINT_BUFFER_BYTES)
      contents.set(printBufferHeader(), at);
    this.region = memory.allocate('launch', 'device', contents.length);
    try {
      memory.transfers.upload(this.region, contents);
    } catch (error) {
      this.region.block.release();
      throw error;
    }
  }

  record(index: number): Region {
    return this.region.part(index * RECORD_BYTES, RECORD_BYTES);
  }

  printBuffer(index: number): Region {
    return this.region.part(this.#recordBytes + index * PRINT_BUFFER_BYTES, PRINT_BUFFER_BYTES);
  }

  /** Sends the copies and fills, as the last part of a command. */
  collect(command: Command, records: FaultRecords | undefined, printBuffers: readonly Region[]): void {
    const send = (part: DriverCommand) => {
      try {
        if (!command.stream.inOrder) command.stream.native!.barrier();
        sendPart(command, part);
      } catch (error) {
        throw afterPartialLaunch(error);
      }
    };
    const clear = (to: Region) => send({ kind: 'fill', to, pattern: ZERO, bytes: to.bytes });
    if (records) {
      send({ kind: 'copy', to: records.region, from: this.region, bytes: records.region.bytes });
      clear(this.region.part(0, records.region.bytes));
    }
    for (const [index, to] of printBuffers.entries()) {
      const from = this.printBuffer(index);
      send({ kind: 'copy', to, from, bytes: to.bytes });
      clear(from.part(PrintBuffer.used, PrintBuffer.capacity - PrintBuffer.used));
      clear(from.part(PrintBuffer.records));
    }
  }
}
