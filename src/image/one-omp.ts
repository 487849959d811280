/** The oneOMP container: an ELF file whose notes describe images, each in one section or several. */
import { OffloadError } from '../core/error.js';
import { type Elf, notesOf } from './elf.js';
import type { Payload } from './payload.js';

const OWNER = 'INTELONEOMPOFFLOAD';
const Note = { version: 1, imageCount: 2, image: 3 } as const;
const PAYLOAD_SECTION = /^__openmp_offload_spirv_(\d+)(?:_\d+)?$/;
/** Native code and SPIR-V. Which of them a payload is, its own bytes tell. */
const KNOWN_FORMATS = ['0', '1'];

function checkVersion(version: string | undefined): void {
  if (version === undefined || /^0*1\.0+$/.test(version)) return;
  const shown = JSON.stringify(version.slice(0, 40));
  throw new OffloadError('INVALID_IMAGE', `The oneOMP container has version ${shown}; only version 1.0 can be read.`);
}

/** The options of each image, by its index. A note that is malformed, or that repeats an index, is passed over. */
function imageOptions(notes: readonly string[], count: number): Map<number, string> {
  const options = new Map<number, string>();
  for (const note of notes) {
    const fields = note.split('\0');
    const [index, format, compile, link] = fields;
    if (fields.length !== 4 || !/^\d+$/.test(index) || !KNOWN_FORMATS.includes(format)) continue;
    if (Number(index) < count && !options.has(Number(index))) options.set(Number(index), `${compile} ${link}`);
  }
  return options;
}

/** The container's images by rising index, or undefined if the file is no such container. */
export function readOneOmp(elf: Elf): Payload[] | undefined {
  const notes = [...notesOf(elf)].filter(({ owner }) => owner === OWNER);
  if (notes.length === 0) return undefined;
  const textsOf = (type: number) =>
    notes.filter((note) => note.type === type).map(({ description }) => Buffer.from(description).toString());
  checkVersion(textsOf(Note.version)[0]);
  const [count = ''] = textsOf(Note.imageCount);
  const options = imageOptions(textsOf(Note.image), /^\d+$/.test(count) ? Number(count) : 0);

  const images = new Map<number, Payload>();
  for (const { name, bytes } of elf.sections) {
    const index = Number(PAYLOAD_SECTION.exec(name)?.[1]);
    if (!options.has(index)) continue;
    if (!images.has(index)) images.set(index, { label: `image ${index}`, parts: [], options: options.get(index)! });
    images.get(index)!.parts.push(bytes);
  }
  return [...images].sort(([a], [b]) => a - b).map(([, payload]) => payload);
}
