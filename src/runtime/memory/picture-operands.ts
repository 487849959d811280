/** Checks pictures as the operands of launches and copies, for queues and graphs alike. */
import { CHANNEL_TYPES } from '../../core/pictures.js';
import { type ElementType, type TypedArray, u8 } from '../../core/types.js';
import { holds, lengthAs } from '../bytes.js';
import { disposed, invalid, show } from '../checks.js';
import type { Region } from '../memory/block.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { localSlice } from './operands.js';
import { openSlice } from './slice.js';
import { type Box, boxOf, bytesIn, type End, elementOf, formatName, type OwnedBox, type Surface } from './surface.js';

type Place = Pick<DeviceMemory, 'context' | 'device'>;

export function isAt({ surface }: Box, { context, device }: Place): boolean {
  const owner = surface.block.memory;
  return owner.context === context && owner.device === device;
}

/** With a place, the picture must be there. */
function checkBox(subject: string, box: OwnedBox, place?: Place): Box {
  if (box.handle.closed) throw disposed(subject, 'the picture');
  if (place && !isAt(box, place)) {
    const { device } = box.surface.block.memory;
    const where = device === place.device ? 'another context' : device.id;
    throw invalid(`${subject} is a picture of ${where}; copy it to a picture here, with queue.copy`);
  }
  return box;
}

/** `dimensions` is as a `KernelParameter` has it. */
export function pictureArgument(label: string, value: unknown, dimensions: number | undefined, place: Place): Surface {
  if (!boxOf(value)?.isPicture) throw invalid(`${label} is ${show(value)}, not a whole picture from createPicture`);
  const { surface } = checkBox(label, boxOf(value)!, place);
  if (dimensions !== undefined && dimensions !== surface.dimensions) {
    const wanted =
      dimensions > 0 ? `a ${dimensions}D one` : 'one that is arrayed, multisampled, of depths or over a buffer';
    throw invalid(`${label} is a ${surface.dimensions}D picture, and the kernel takes ${wanted}`);
  }
  return surface;
}

/** `declared` is the type that a TypeScript kernel gives the picture's components. */
export function checkComponents(label: string, { format, dimensions }: Surface, declared: ElementType): void {
  const { kind } = CHANNEL_TYPES[format.type];
  const wanted = kind === 'signed' ? 'i32' : kind === 'unsigned' ? 'u32' : 'f32';
  if (declared.name === wanted) return;
  throw invalid(
    `${label} is a picture of ${format.type}, which a kernel must declare as picture(${dimensions}, ${wanted})`,
  );
}

export function openBox(role: string, value: unknown, place?: Place): Box {
  return checkBox(`copy: ${role}`, boxOf(value)!, place);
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

function openChannels(role: string, array: unknown, box: Box, memory?: DeviceMemory): Region {
  const slice = memory ? localSlice('copy', role, array, memory) : openSlice('copy', role, array);
  const element = elementOf(box.surface.format);
  if (slice.type !== element && slice.type !== u8) {
    throw invalid(`copy: ${role} holds ${slice.type.name} and the picture ${element.name}; a copy does not convert`);
  }
  checkBytes(role, slice.packedBytes, box);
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

/**
 * One operand is a picture or a region. The other is one too, or a `DeviceArray`. With `memory`, both must be within its
 * device's reach.
 */
export function endsOfPictureCopy(to: unknown, from: unknown, memory?: DeviceMemory): [to: End, from: End] {
  const destination = boxOf(to) && openBox('the destination', to, memory);
  const source = boxOf(from) && openBox('the source', from, memory);
  if (destination && source) checkAlike(destination, source);
  return [
    destination ?? openChannels('the destination', to, source!, memory),
    source ?? openChannels('the source', from, destination!, memory),
  ];
}
