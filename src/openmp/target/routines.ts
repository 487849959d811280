/** The device memory routines, `omp_target_*`. Each reads its arguments in the order in which the shim passes them. */
import { OffloadError } from '../../core/error.js';
import { MiB } from '../../runtime/bytes.js';
import { hasCode, invalid } from '../../runtime/checks.js';
import type { Client } from '../server/client.js';
import type { Mailbox, Print, Result } from '../server/mailbox.js';
import { hex } from '../server/program-memory.js';
import { Request } from '../shim/protocol.js';
import { Info, inform, showTransfer } from './info.js';
import { MOST_DIMENSIONS, runsOf } from './strides.js';
import { Mapping } from './table.js';
import type { Target } from './target.js';

const FAILED = -1;
/** Data passes between two devices, or within the host, in pieces of this size. */
const RELAY_BYTES = 32 * MiB;

/** One end of a copy. It is on the host if it has no target. */
interface End {
  readonly target: Target | undefined;
  readonly address: bigint;
}

type Run = { offsets: readonly number[]; bytes: number };
type Routine = (client: Client, mailbox: Mailbox) => Result;

function deviceOf(client: Client, mailbox: Mailbox): Target {
  const target = client.target(mailbox.number(0));
  if (!target) throw invalid('the device is the host itself');
  return target;
}

function endAt(client: Client, mailbox: Mailbox, word: number): End {
  const end = { target: client.target(mailbox.number(word)), address: mailbox.words[word + 1] };
  if (end.address === 0n) throw invalid(`the ${word === 0 ? 'destination' : 'source'} is null`);
  return end;
}

/** Copies runs whose offsets are those of the destination and of the source. At most one device takes part. */
function copyOn(target: Target, to: End, from: End, runs: Iterable<Run>, print: Print): Promise<void> {
  return target.exclusively(print, async () => {
    for (const { offsets, bytes } of runs) {
      const [destination, source] = [to, from].map(({ target, address }, at) =>
        target ? target.regionAt(address, offsets[at], bytes) : Number(address) + offsets[at],
      );
      const log = (direction: 'to' | 'from', host: number, address: bigint) => {
        if (target.client.settings.info & Info.transfer)
          inform(target, print, showTransfer(direction, host, address, bytes, 'unknown'));
      };
      if (typeof destination === 'number') {
        if (typeof source === 'number') continue;
        log('from', destination, source.address!);
        await target.copier.fetch(source, destination);
      } else if (typeof source === 'number') {
        log('to', source, destination.address!);
        await target.copier.send(destination, source);
      } else target.copier.submit({ kind: 'copy', to: destination, from: source, bytes });
    }
    await target.copier.finish();
  });
}

async function copyRuns(client: Client, to: End, from: End, runs: Iterable<Run>, print: Print): Promise<void> {
  const targets = new Set([to.target, from.target].filter((target) => target !== undefined));
  if (targets.size === 1) return copyOn([...targets][0], to, from, runs, print);
  const exchange = (direction: 'read' | 'write', { target, address }: End, offset: number, own: Uint8Array) => {
    if (!target) return client.memory.copy(direction, Number(address) + offset, own);
    return target.exclusively(print, async () => {
      const region = target.regionAt(address, offset, own.length);
      await (direction === 'read' ? target.copier.fetch(region, own) : target.copier.send(region, own));
      await target.copier.finish();
    });
  };
  for (const { offsets, bytes } of runs) {
    const buffer = new Uint8Array(Math.min(bytes, RELAY_BYTES));
    for (let done = 0; done < bytes; done += RELAY_BYTES) {
      const piece = buffer.subarray(0, bytes - done);
      await exchange('read', from, offsets[1] + done, piece);
      await exchange('write', to, offsets[0] + done, piece);
    }
  }
}

const copy: Routine = (client, mailbox) => {
  const bytes = Number(mailbox.words[6]);
  if (bytes === 0) return;
  const run = { offsets: [mailbox.number(2), mailbox.number(5)], bytes };
  return copyRuns(client, endAt(client, mailbox, 0), endAt(client, mailbox, 3), [run], mailbox.print);
};

const copyBox: Routine = (client, mailbox) => {
  if (mailbox.words[1] === 0n && mailbox.words[5] === 0n) return MOST_DIMENSIONS;
  const [elementBytes, dimensions] = [mailbox.number(8), mailbox.number(9)];
  if (elementBytes < 1) throw invalid(`an element has ${elementBytes} bytes`);
  if (dimensions < 1 || dimensions > MOST_DIMENSIONS)
    throw invalid(`there are ${dimensions} dimensions, not 1 to ${MOST_DIMENSIONS}`);
  const listAt = (word: number) => Array.from(client.memory.words(mailbox.number(word), dimensions), Number);
  const volume = listAt(10);
  const arrays = [2, 6].map((word) => {
    const [offsets, sides] = [listAt(word), listAt(word + 1)];
    const strides = sides.map((_, axis) =>
      sides.slice(axis + 1).reduce((product, side) => product * side, elementBytes),
    );
    return { strides, start: offsets.reduce((sum, offset, axis) => sum + offset * strides[axis], 0) };
  });
  const axes = volume.map((count, axis) => ({ count, strides: arrays.map(({ strides }) => strides[axis]) }));
  const runs = runsOf(
    axes,
    elementBytes,
    arrays.map(({ start }) => start),
  );
  return copyRuns(client, endAt(client, mailbox, 0), endAt(client, mailbox, 4), runs, mailbox.print);
};

/** A routine that has one device, and has that to itself. */
function onDevice(work: (target: Target, mailbox: Mailbox) => Result): Routine {
  return (client, mailbox) => {
    const target = deviceOf(client, mailbox);
    return target.exclusively(mailbox.print, async () => work(target, mailbox));
  };
}

const allocate = onDevice((target, { words }) => {
  try {
    const region = target.allocate(Number(words[1]));
    target.allocations.set(region.address!, region);
    return region.address!;
  } catch (error) {
    if (hasCode(error, 'OUT_OF_MEMORY')) return 0;
    throw error;
  }
});

const free = onDevice(({ allocations, table, number }, { words: { 1: address } }) => {
  const block = allocations.get(address)?.block;
  if (!block) throw invalid(`${hex(address)} is not from omp_target_alloc on device ${number}, or has been freed`);
  // A pointer that is still associated with the memory would lead a later region into somebody else's.
  for (const mapping of table.mappings.filter(({ region }) => region?.block === block)) table.remove(mapping);
  allocations.delete(address);
  block.release();
});

const mappedPointer = onDevice(({ table }, mailbox) => {
  const mapping = table.find(mailbox.number(1), 1);
  return mapping?.region ? mapping.translate(mailbox.number(1)) : 0;
});

const associate = onDevice((target, mailbox) => {
  const [begin, address, bytes] = [mailbox.number(1), mailbox.words[2], mailbox.number(3)];
  if (begin === 0 || bytes < 1) throw invalid('the pointer is null, or the size is 0');
  const found = target.table.find(begin, bytes);
  if (found?.begin === begin && found.address === address) return;
  if (found) throw invalid(`${hex(begin)} is mapped already, to other memory`);
  const mapping = new Mapping({ begin, end: begin + bytes }, target.regionAt(address, 0, bytes), 0);
  mapping.references = Infinity;
  target.table.add(mapping);
});

const disassociate = onDevice(({ table }, mailbox) => {
  const begin = mailbox.number(1);
  const mapping = table.find(begin, 1);
  if (mapping?.begin !== begin || mapping.references !== Infinity || typeof mapping.name === 'string')
    throw invalid(`${hex(begin)} was not given to omp_target_associate_ptr`);
  if (mapping.holds > 0) throw invalid(`${hex(begin)} is held by a construct with ompx_hold`);
  table.remove(mapping);
});

const fill = onDevice((target, mailbox) => {
  const to = target.regionAt(mailbox.words[1], 0, Number(mailbox.words[3]));
  target.copier.submit({ kind: 'fill', to, pattern: Uint8Array.of(mailbox.number(2)), bytes: to.bytes });
  return target.copier.finish();
});

const describe: Routine = (client, mailbox) => {
  const { device, number } = deviceOf(client, mailbox);
  if (mailbox.number(1)) mailbox.print('stdout', `Device ${number}: ${device.id}, ${device.name}\n`);
  mailbox.payload.write(`${device.id}/${number}\0`);
};

const sharedMemory: Routine = () => {
  throw new OffloadError('UNSUPPORTED', "Offlane's devices share no memory with the program; map the data instead");
};

/** Those that have a status report bad arguments by it. */
const ROUTINES: Record<number, { name: string; answer: Routine; hasStatus?: true }> = {
  [Request.allocate]: { name: 'omp_target_alloc', answer: allocate },
  [Request.free]: { name: 'omp_target_free', answer: free },
  [Request.mappedPointer]: { name: 'omp_target_is_present or omp_get_mapped_ptr', answer: mappedPointer },
  [Request.associate]: { name: 'omp_target_associate_ptr', answer: associate, hasStatus: true },
  [Request.disassociate]: { name: 'omp_target_disassociate_ptr', answer: disassociate, hasStatus: true },
  [Request.copy]: { name: 'omp_target_memcpy', answer: copy, hasStatus: true },
  [Request.copyBox]: { name: 'omp_target_memcpy_rect', answer: copyBox, hasStatus: true },
  [Request.fill]: { name: 'omp_target_memset', answer: fill, hasStatus: true },
  [Request.describe]: { name: '__tgt_print_device_info', answer: describe },
  [Request.sharedMemory]: { name: 'llvm_omp_target_alloc_shared', answer: sharedMemory },
};

export async function answerRoutine(client: Client, mailbox: Mailbox): Promise<Awaited<Result>> {
  const { name, answer, hasStatus } = ROUTINES[mailbox.request];
  try {
    return await answer(client, mailbox);
  } catch (error) {
    if (!(error instanceof OffloadError)) throw error;
    // OpenMP has this one answer null for a device that does not exist.
    if (mailbox.request === Request.mappedPointer && error.code === 'NO_DEVICE') return 0;
    if (!hasStatus || error.code !== 'INVALID_ARGUMENT')
      throw new OffloadError(error.code, `${name}: ${error.message}`, { cause: error });
    // Few programs look at the status.
    mailbox.print('stderr', `offlane: ${name} failed: ${error.message}\n`);
    return FAILED;
  }
}
