/** Checks pictures as the operands of launches and copies, for queues and graphs alike. */
import { type TypedArray, u8 } from '../../core/types.js';
import type { Command } from '../../plugins/contract.js';
import { disposed, invalid, show } from '../checks.js';
import type { Block, Region } from '../memory/block.js';
import { holds, lengthAs } from '../memory/bytes.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { localSlice } from '../queue/operands.js';
import { boxOf, type HeldBox, Picture } from './picture.js';
import { type Box, bytesIn, copyCommands, type End, elementOf, formatName, isBox, type Surface } from './surface.js';

type Place = Pick<DeviceMemory, 'context' | 'device'>;

function checkLocal(subject: string, box: HeldBox, { context, device }: Place): Box {
  if (box.handle.closed) throw disposed(subject, 'the picture');
  const owner = box.surface.block.memory;
  if (owner.context !== context || owner.device !== device) {
    const where = owner.device === device ? 'another context' : owner.device.id;
    throw invalid(`${subject} is a picture of ${where}; copy it to an array there, and that to a picture here`);
  }
  return box;
}

/** `dimensions` is as a `KernelParameter` has it. */
export function pictureArgument(label: string, value: unknown, dimensions: number | undefined, place: Place): Surface {
  if (!(value instanceof Picture)) throw invalid(`${label} is ${show(value)}, not a whole picture from createPicture`);
  const { surface } = checkLocal(label, boxOf(value)!, place);
  if (dimensions !== undefined && dimensions !== surface.dimensions) {
    const wanted =
      dimensions > 0 ? `a ${dimensions}D one` : 'one that is arrayed, multisampled, of depths or over a buffer';
    throw invalid(`${label} is a ${surface.dimensions}D picture, and the kernel takes ${wanted}`);
  }
  return surface;
}

export function isPictureCopy(to: unknown, from: unknown): boolean {
  return boxOf(to) !== undefined || boxOf(from) !== undefined;
}

export function localBox(role: string, value: unknown, place: Place): Box {
  return checkLocal(`copy: ${role}`, boxOf(value)!, place);
}

function checkBytes(role: string, bytes: number, { surface, size }: Box): void {
  const wanted = bytesIn(surface.format, size);
  if (bytes !== wanted) {
    throw invalid(`copy: ${role} has ${bytes} bytes and the picture ${wanted}; use a subarray or a region`);
  }
}

export function checkPlainChannels(role: string, array: TypedArray, box: Box): void {
  lengthAs(`copy: ${role}`, array, holds(array, u8) ? u8 : elementOf(box.surface.format));
  checkBytes(role, array.byteLength, box);
}

function localChannels(role: string, array: unknown, box: Box, memory: DeviceMemory): Region {
  const slice = localSlice('copy', role, array, memory);
  const element = elementOf(box.surface.format);
  if (slice.type !== element && slice.type !== u8) {
    throw invalid(`copy: ${role} holds ${slice.type.name} and the picture ${element.name}; a copy does not convert`);
  }
  checkBytes(role, slice.bytes, box);
  return slice;
}

function checkAlike(to: Box, from: Box): void {
  const [wanted, given] = [to, from].map(({ surface, size }) => `${size.join(' × ')} ${formatName(surface.format)}`);
  if (wanted !== given) {
    throw invalid(`copy: the destination is ${wanted} and the source ${given}; a copy does not convert or scale`);
  }
  const meet = to.size.every((length, axis) => Math.abs(to.origin[axis] - from.origin[axis]) < length);
  if (to.surface === from.surface && meet) {
    throw invalid('copy: the destination and the source overlap; go through an array');
  }
}

export interface PictureCopy {
  commands: Command[];
  blocks: Block[];
}

export function copyBetween(to: End, from: End): PictureCopy {
  return { commands: copyCommands(to, from), blocks: [to, from].map((end) => (isBox(end) ? end.surface : end).block) };
}

/** One operand is a picture or a region. The other is one too, or a `DeviceArray`. */
export function planPictureCopy(to: unknown, from: unknown, memory: DeviceMemory): PictureCopy {
  const destination = boxOf(to) && localBox('the destination', to, memory);
  const source = boxOf(from) && localBox('the source', from, memory);
  if (destination && source) checkAlike(destination, source);
  return copyBetween(
    destination ?? localChannels('the destination', to, source!, memory),
    source ?? localChannels('the source', from, destination!, memory),
  );
}
