/**
 * The container in which every back end saves a built program.
 *
 *     each module's machine code and then its SPIR-V | an index in JSON | its length (u32) | SHA-256 of all that | a mark
 *
 * The driver's own binary thus comes first, and the vendor's tools can read the file as one. A file that has no machine
 * code starts with the mark instead. The mark names the back end and the version of the format.
 */
import { createHash } from 'node:crypto';
import { OffloadError } from '../core/error.js';
import { openImage } from '../image/open.js';
import type { ProgramSource } from './lowered.js';

export interface SavedModule {
  /** Machine code is trusted, as the driver would trust it. Only the checksum guards it. */
  code?: Uint8Array;
  source: ProgramSource;
  /** What else the back end needs in order to use the code. */
  details: Readonly<Record<string, string | boolean | undefined>>;
}

/** A module as the index describes it. `code` and `spirv` are lengths, and constants are in base64. */
export interface IndexEntry {
  code: number;
  images: { spirv: number; options: string }[];
  specConstants: [id: number, value: string][];
  buildOptions: string;
  details: SavedModule['details'];
}

/** The format in which a back end saved programs before. `read` may throw anything, which counts as damage. */
export interface OldFormat {
  matches(bytes: Uint8Array): boolean;
  read(bytes: Uint8Array): SavedModule[];
}

const DIGEST_BYTES = 32;

const digestOf = (bytes: Uint8Array) => createHash('sha256').update(bytes).digest();

export const startsWith = (bytes: Uint8Array, mark: Buffer) => mark.equals(bytes.subarray(0, mark.length));
export const endsWith = (bytes: Uint8Array, mark: Buffer) => mark.equals(bytes.subarray(-mark.length));

/** Checks a file's checksum, and splits what it covers. */
export function unseal(bytes: Uint8Array, mark: Buffer): { pieces: Buffer; index: Buffer } {
  const body = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).subarray(0, -mark.length - DIGEST_BYTES);
  if (!digestOf(body).equals(bytes.subarray(body.length, -mark.length))) {
    throw new Error('its checksum shows that it has changed since it was saved');
  }
  const start = body.length - 4 - body.readUInt32LE(body.length - 4);
  if (start < 0) throw new Error('its index is longer than the file');
  return { pieces: body.subarray(0, start), index: body.subarray(start, -4) };
}

/** Cuts what lies before the index into the modules that it describes. */
export function cutPieces(pieces: Buffer, index: readonly IndexEntry[]): SavedModule[] {
  let end = 0;
  const take = (length: number) => {
    if (!Number.isSafeInteger(length) || length <= 0) throw new Error(`its index gives a length of ${length}`);
    end += length;
    return new Uint8Array(pieces.subarray(end - length, end));
  };
  const modules = index.map((entry): SavedModule => {
    const code = take(entry.code);
    const images = entry.images.map(
      ({ spirv, options }) => ({ format: 'spirv', bytes: take(spirv), options }) as const,
    );
    const source = { images, specConstants: readConstants(entry), buildOptions: entry.buildOptions };
    return { code, source, details: { ...entry.details } };
  });
  if (end !== pieces.length || end === 0) throw new Error('its index does not match its length');
  return modules;
}

export function readConstants({ specConstants }: Pick<IndexEntry, 'specConstants'>): Map<number, Uint8Array> {
  return new Map(specConstants.map(([id, value]) => [id, new Uint8Array(Buffer.from(text(value), 'base64'))]));
}

function text(value: unknown): string {
  if (typeof value !== 'string') throw new Error('its index has a field that is not text');
  return value;
}

/** Reports whatever `read` throws as damage to the file. */
export function orDamaged<T>(read: () => T): T {
  try {
    return read();
  } catch (cause) {
    const message = `This saved binary is damaged: ${(cause as Error).message}. Build it again from its source.`;
    throw new OffloadError('INVALID_IMAGE', message, { cause });
  }
}

/** The saved binaries of one back end. */
export class SavedBinaries {
  readonly #mark: Buffer;
  readonly #old: OldFormat;

  constructor(backend: string, old: OldFormat) {
    this.#mark = Buffer.from(`offlane ${backend} 2\n`);
    this.#old = old;
  }

  matches(bytes: Uint8Array): boolean {
    return endsWith(bytes, this.#mark) || startsWith(bytes, this.#mark) || this.#old.matches(bytes);
  }

  write(modules: readonly SavedModule[]): Uint8Array {
    const pieces: Uint8Array[] = [];
    const put = (piece: Uint8Array) => pieces[pieces.push(piece) - 1].length;
    const index = modules.map(
      ({ code = this.#mark, source: { images, specConstants, buildOptions }, details }): IndexEntry => ({
        code: put(code),
        images: images.map(({ bytes, options }) => ({ spirv: put(bytes), options })),
        specConstants: [...specConstants].map(([id, value]) => [id, Buffer.from(value).toString('base64')]),
        buildOptions,
        details,
      }),
    );
    const length = Uint32Array.of(put(Buffer.from(JSON.stringify(index))));
    const body = Buffer.concat([...pieces, new Uint8Array(length.buffer)]);
    return new Uint8Array(Buffer.concat([body, digestOf(body), this.#mark]));
  }

  /** Gives one module or more. It does not validate their SPIR-V, which may be a foreign compiler's. */
  read(bytes: Uint8Array): SavedModule[] {
    return orDamaged(() => {
      if (this.#old.matches(bytes)) return this.#old.read(bytes);
      const { pieces, index } = unseal(bytes, this.#mark);
      return cutPieces(pieces, JSON.parse(index.toString()));
    });
  }

  /** For a back end that saves one module, and may build its source again. The SPIR-V is validated. */
  readProgram(bytes: Uint8Array): SavedModule {
    const [module] = this.read(bytes);
    return orDamaged(() => {
      const { source } = module;
      const images = source.images.flatMap(({ bytes, options }) =>
        openImage(bytes, () => false).map((image) => ({ ...image, options: text(options) })),
      );
      if (images.length === 0) throw new Error('it holds no image');
      const specConstants = new Map([...source.specConstants].map(([id, value]) => [id, Uint8Array.from(value)]));
      return { ...module, source: { images, specConstants, buildOptions: text(source.buildOptions) } };
    });
  }
}
