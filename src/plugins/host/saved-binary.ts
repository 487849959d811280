/**
 * The host saves a program's SPIR-V with its constants and options. It saves no machine code, which would tie the file to
 * one processor and one release, and could not be checked before it ran. The disk cache is what makes loading quick.
 */
import type { ProgramSource } from '../../compiler/lowered.js';
import { readConstants, SavedBinaries, startsWith } from '../../compiler/saved-binary.js';

/** In the first format, this mark was followed by JSON, with the images in base64. */
const OLD_MARK = Buffer.from('OFFLANE-HOST-1\n');

export const hostBinaries = new SavedBinaries('host', {
  matches: (bytes) => startsWith(bytes, OLD_MARK),
  read(bytes) {
    const saved = JSON.parse(Buffer.from(bytes.subarray(OLD_MARK.length)).toString());
    const images = saved.images.map(({ spirv, options }: Record<string, string>) => {
      return { format: 'spirv', bytes: Buffer.from(String(spirv), 'base64'), options };
    });
    return [{ source: { ...saved, images, specConstants: readConstants(saved) }, details: {} }];
  },
});

/** Replaces the saved binaries among a program's images by what they hold. */
export function openSavedImages(given: ProgramSource): ProgramSource {
  const saved = given.images.map((image) => image.format === 'native' && hostBinaries.readProgram(image.bytes).source);
  const sources = [...saved.filter((source) => source !== false), given];
  return {
    images: saved.flatMap((source, index) => (source ? source.images : given.images[index])),
    specConstants: new Map(sources.flatMap(({ specConstants }) => [...specConstants])),
    buildOptions: sources.flatMap(({ buildOptions }) => buildOptions || []).join(' '),
  };
}
