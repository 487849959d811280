/** What `LIBOMPTARGET_INFO` prints. The lines have LLVM's form, since people search for them and scripts read them. */
import type { Print } from '../server/mailbox.js';
import { hex } from '../server/program-memory.js';
import { Request } from '../shim/protocol.js';
import { type Construct, type Item, MapFlag, nameOf } from './construct.js';
import type { Mapping } from './table.js';
import type { Target } from './target.js';

export const Info = {
  arguments: 0x1,
  found: 0x2,
  table: 0x4,
  changed: 0x8,
  launch: 0x10,
  transfer: 0x20,
  empty: 0x40,
} as const;

const HEADINGS: Record<number, string> = {
  [Request.region]: 'Entering OpenMP kernel',
  [Request.enter]: 'Entering OpenMP data region with being_mapper',
  [Request.exit]: 'Exiting OpenMP data region with end_mapper',
  [Request.update]: 'Updating data within the OpenMP data region with update_mapper',
};

export function inform({ number }: Target, print: Print, line: string): void {
  print('stderr', `omptarget device ${number} info: ${line}\n`);
}

export function nameOfMapping({ client }: Target, { name }: Mapping): string {
  return typeof name === 'string' ? name : nameOf(client.memory, name);
}

const showCount = (count: number) => (count === Infinity ? 'INF' : count);

/** The fields that describe some bytes of a mapping. */
export function showMapping(
  target: Target,
  mapping: Mapping,
  begin = mapping.begin,
  bytes = mapping.end - begin,
): string {
  const counts = `DynRefCount=${showCount(mapping.references)}, HoldRefCount=${mapping.holds}`;
  const places = `HstPtrBegin=${hex(begin)}, TgtPtrBegin=${hex(mapping.translate(begin))}`;
  return `${places}, Size=${bytes}, ${counts}, Name=${nameOfMapping(target, mapping)}`;
}

export function showTransfer(
  direction: 'to' | 'from',
  host: number,
  device: bigint,
  bytes: number,
  name: string,
): string {
  const places = [`HstPtr=${hex(host)}`, `TgtPtr=${hex(device)}`];
  const way = direction === 'to' ? 'host to device' : 'device to host';
  return `Copying data from ${way}, ${(direction === 'to' ? places : places.reverse()).join(', ')}, Size=${bytes}, Name=${name}`;
}

function clauseOf({ flags }: Item): string {
  if (flags & MapFlag.attach) return 'attach';
  if (flags & MapFlag.literal) return 'firstprivate';
  if (flags & MapFlag.private) return flags & MapFlag.to ? 'firstprivate' : 'private';
  if (flags & MapFlag.returned) return 'use_address';
  return ['alloc', 'to', 'from', 'tofrom'][flags & (MapFlag.to | MapFlag.from)];
}

export function listArguments(target: Target, { request, items, location, print }: Construct): void {
  const given = items.filter(({ index }, at) => index !== items[at - 1]?.index);
  const place = location ? `${location.file.replace(/.*\//, '')}:${location.line}:${location.column}` : 'unknown:0:0';
  inform(target, print, `${HEADINGS[request]} at ${place} with ${given.length} arguments:`);
  for (const item of given) {
    const note = item.flags & MapFlag.implicit ? ' (implicit)' : '';
    inform(target, print, `${clauseOf(item)}(${nameOf(target.client.memory, item.nameAt)})[${item.bytes}]${note}`);
  }
}

export function dumpTable(target: Target, print: Print): void {
  const mappings = target.table.mappings.filter(({ region }) => region);
  const row = (cells: unknown[]) => cells.map((cell, at) => String(cell).padEnd([18, 18, 8, 11, 12, 0][at])).join(' ');
  inform(target, print, `OpenMP Host-Device pointer mappings${mappings.length > 0 ? ':' : ' table empty'}`);
  if (mappings.length > 0)
    inform(target, print, row(['Host Ptr', 'Target Ptr', 'Size (B)', 'DynRefCount', 'HoldRefCount', 'Declaration']));
  for (const mapping of mappings) {
    const { begin, end, address, references, holds } = mapping;
    inform(
      target,
      print,
      row([hex(begin), hex(address), end - begin, showCount(references), holds, nameOfMapping(target, mapping)]),
    );
  }
}
