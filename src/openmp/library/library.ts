/// <reference lib="esnext.disposable" preserve="true" />

import fs from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { OffloadError } from '../../core/error.js';
import { definedSymbols, isElf, readElf } from '../../image/elf.js';
import type { Device } from '../../runtime/api/device.js';
import { isTypedArray } from '../../runtime/bytes.js';
import { checkOptions, disposed, invalid, plural, promising, show } from '../../runtime/checks.js';
import { stateOfDevice } from '../../runtime/device-state.js';
import { offeredDevices } from '../devices.js';
import { Arrays, type Passed } from './arrays.js';
import { type Argument, LibraryProcess } from './process.js';
import { checkArgument, isReal, type Prototype, parsePrototype, resultOf } from './prototype.js';

/** The options of `loadLibrary`. */
export interface LibraryOptions {
  /** A device or a selector, or a list of them. The library numbers its devices in this order. */
  device?: Device | string | readonly (Device | string)[];
}

/** A function of a library. It takes numbers, bigints, booleans, strings, typed arrays and null, as its prototype says. */
// biome-ignore lint/suspicious/noExplicitAny: the prototype is text, so only its caller knows the types.
export type LibraryFunction = (...args: any[]) => Promise<any>;

function close(process: LibraryProcess): void {
  // The call never returns, so it always rejects.
  process.inTurn(() => process.callOwn('exit', 0)).catch(() => {});
}

const collected = new FinalizationRegistry(close);

function within(name: string, error: unknown): unknown {
  return error instanceof OffloadError
    ? new OffloadError(error.code, `${name}: ${error.message}`, { cause: error })
    : error;
}

/** A shared library whose target regions run on Offlane's devices. */
export class Library {
  /** By OpenMP's device number. */
  readonly devices: readonly Device[];
  readonly #process: LibraryProcess;
  readonly #handle: bigint;
  readonly #symbols: ReadonlySet<string> | undefined;
  readonly #arrays: Arrays;
  readonly #addresses = new Map<string, bigint>();
  #isDisposed = false;

  constructor(
    devices: readonly Device[],
    process: LibraryProcess,
    handle: bigint,
    symbols: ReadonlySet<string> | undefined,
  ) {
    this.devices = Object.freeze(devices);
    this.#process = process;
    this.#handle = handle;
    this.#symbols = symbols;
    this.#arrays = new Arrays(process);
    collected.register(this, process, this);
  }

  /**
   * A function, by its C prototype. Calls run one at a time, in the order in which they were made. A typed array is written
   * back by the time the call resolves, unless its parameter points to `const`.
   */
  func(prototype: string): LibraryFunction {
    if (this.#isDisposed) throw disposed('func', 'the library');
    const parsed = parsePrototype(prototype);
    if (this.#symbols?.has(parsed.name) === false)
      throw invalid(`func: the library exports no ${parsed.name}; a C++ function must be extern "C"`);
    return (...args) => promising(() => this.#call(parsed, args));
  }

  /** Ends the library's process, once the calls so far are over. */
  dispose(): void {
    if (this.#isDisposed) return;
    this.#isDisposed = true;
    collected.unregister(this);
    close(this.#process);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #call(prototype: Prototype, args: readonly unknown[]): Promise<unknown> {
    const { name, parameters } = prototype;
    if (this.#isDisposed) throw disposed(name, 'the library');
    if (args.length !== parameters.length)
      throw invalid(`${name} takes ${plural(parameters.length, 'argument')}, not ${args.length}`);
    const checked = parameters.map(({ type }, at) => checkArgument(`${name}: argument ${at}`, type, args[at]));
    const taken = this.#arrays.take(
      checked.flatMap((array, at) =>
        isTypedArray(array) ? { subject: `argument ${at}`, array, isConst: parameters[at].isConst } : [],
      ),
    );
    let next = 0;
    const values = checked.map((value) => (isTypedArray(value) ? taken[next++] : value));
    return this.#process.inTurn(async () => {
      try {
        return await this.#run(prototype, values, taken);
      } catch (error) {
        throw within(name, error);
      } finally {
        this.#arrays.release(taken);
      }
    });
  }

  async #run(
    { name, result }: Prototype,
    values: readonly (Argument | Passed | string)[],
    taken: readonly Passed[],
  ): Promise<unknown> {
    const process = this.#process;
    const { ending } = process;
    if (ending)
      throw new OffloadError('DISPOSED', `the library has ended, and must be loaded again: ${ending.message}`, {
        cause: ending,
      });
    const address = await this.#find(name);
    const texts: number[] = [];
    try {
      const args: Argument[] = [];
      for (const value of values) {
        if (typeof value === 'string') texts.push(await process.allocateText(value));
        const pointer =
          typeof value === 'string' ? texts.at(-1)! : 'array' in value ? await this.#arrays.send(value) : undefined;
        args.push(pointer === undefined ? (value as Argument) : { bits: BigInt(pointer), isReal: false });
      }
      const given = resultOf(result, await process.call(address, args, isReal(result)));
      for (const passed of taken) await this.#arrays.writeBack(passed);
      return given && result.primitive === 'String' ? process.memory.text(Number(given)) : given;
    } finally {
      if (!process.ending) for (const text of texts) await process.callOwn('free', text);
    }
  }

  async #find(name: string): Promise<bigint> {
    const process = this.#process;
    let address = this.#addresses.get(name);
    if (address) return address;
    const text = await process.allocateText(name);
    address = await process.callOwn('dlsym', this.#handle, text);
    await process.callOwn('free', text);
    if (address === 0n) throw invalid('the library has no such function');
    this.#addresses.set(name, address);
    return address;
  }
}

function devicesOf({ device }: LibraryOptions): Device[] {
  const given: readonly (Device | string | undefined)[] = Array.isArray(device) ? device : [device];
  if (given.length === 0) throw invalid('loadLibrary: give at least one device');
  return given.flatMap((each) => {
    if (each === undefined || typeof each === 'string') return offeredDevices(each);
    stateOfDevice(each, 'loadLibrary');
    return each;
  });
}

/** Loads a shared library that clang built with OpenMP offloading, in a process of its own. */
export async function loadLibrary(path: string | URL, options: LibraryOptions = {}): Promise<Library> {
  if (typeof path !== 'string' && !(path instanceof URL))
    throw invalid(`loadLibrary: the path is ${show(path)}, not a string`);
  checkOptions('loadLibrary', options, ['device']);
  const devices = devicesOf(options);
  const file = typeof path === 'string' ? resolve(path) : fileURLToPath(path);
  const bytes = await fs.promises.readFile(file).catch((cause: Error) => {
    throw new OffloadError('INVALID_ARGUMENT', `loadLibrary: ${cause.message}`, { cause });
  });
  if (!isElf(bytes)) throw new OffloadError('INVALID_IMAGE', `loadLibrary: ${file} is not a shared library`);
  const symbols = definedSymbols(readElf(bytes));
  const process = new LibraryProcess(devices);
  try {
    return await process.inTurn(async () => {
      const handle = await process.callOwn('open', await process.allocateText(file));
      if (handle === 0n)
        throw new OffloadError('INVALID_IMAGE', process.memory.text(Number(await process.callOwn('dlerror'))));
      return new Library(devices, process, handle, symbols);
    });
  } catch (error) {
    close(process);
    throw within('loadLibrary', error);
  }
}
