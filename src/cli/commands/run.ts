import { parse, resolve } from 'node:path';
import { showShape } from '../../core/axes.js';
import { writeFile } from '../../core/files.js';
import { encodeNpy, type NdArray } from '../../npy/format.js';
import type { ImageArgument } from '../../runtime/api/arguments.js';
import type { DeviceArray } from '../../runtime/api/array.js';
import type { Device } from '../../runtime/api/device.js';
import { selectDevice } from '../../runtime/api/discovery.js';
import type { Program } from '../../runtime/api/program.js';
import { invalid, plural } from '../../runtime/checks.js';
import { stateOfDevice } from '../../runtime/device-state.js';
import type { Range } from '../../runtime/launch/range.js';
import { loadedKernelOf } from '../../runtime/launch/resolve.js';
import { defineCommand } from '../command.js';
import { type Argument, argumentsOf, openImageFile, signatureText } from '../images.js';
import { readProgram, SOURCE_OPTIONS } from '../sources.js';
import { columns, section } from '../text.js';
import { elementsOf, parseArgument, parseScalar, parseSizes, splitFields } from '../values.js';

const ELEMENTS_SHOWN = 12;

const SPELLINGS = columns([
  ['2, -1.5e3, true', 'A scalar. A .npy file of one element serves too'],
  ['x.npy', 'An array from a file, which changes only if --out names it'],
  ['zeros:f32:480x640', 'An array of zeros, of this type and shape'],
  ['i32:1,2,3', 'An array of these elements, or the bytes of a vector'],
  ['{"x":1,"y":2}', 'A struct, for a TypeScript kernel'],
  ["'[x.npy, 2, 0.5]'", 'The fields of a struct or a vector, for any other kernel'],
  ['local:4096', 'Bytes of local memory, for a local pointer'],
  ['null', 'A null pointer'],
]);

function splitPair(option: string, text: string): [key: string, value: string] {
  const [, key, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!key) throw invalid(`${option} is "${text}", with no "=" between two parts; see offlane run --help`);
  return [key, value];
}

function parseRange(global: string | undefined, local: string | undefined): Range {
  if (global === undefined)
    throw invalid('run needs the number of work-items, as in --global 1000 or --global 640x480');
  return { global: parseSizes('--global', global), local: local && parseSizes('--local', local) } as Range;
}

function parseConstants(texts: string[]) {
  const pairs = texts.map((text) => splitPair('--spec', text));
  const parseAll = (key: string, list: string) =>
    list.split(',').map((item) => parseScalar(`--spec ${key}`, item.trim()));
  return new Map(pairs.map(([key, value]) => [key, parseAll(key, value)]));
}

/** `compile` names a file after its export, so that name serves for a kernel that has none of its own. */
function findKernel(program: Program, path: string, name: string) {
  const isUnnamed = program.kernelNames.join() === 'kernel' && name === parse(path).name;
  return program.kernel(isUnnamed ? 'kernel' : name);
}

/** An argument or one of its fields, with what it was given. */
interface Input extends Argument {
  index: number;
  field?: number;
  /** Such as `2`, or `2.0` for a field. */
  place: string;
  text: string;
}

function inputsOf(argument: Argument, index: number, text: string): Input[] {
  const items = splitFields(`argument ${index}`, text, argument);
  if (!items) return [{ ...argument, index, place: String(index), text }];
  return items.map(([wanted, item], field) => ({
    ...wanted,
    index,
    field,
    place: `${index}.${field}`,
    text: item,
  }));
}

/** The file for each argument that has one, by index. */
function parseOutputs(texts: string[], wanted: Input[], arrays: (NdArray | undefined)[]): Map<number, string> {
  const files = new Map<number, string>();
  for (const [key, file] of texts.map((text) => splitPair('--out', text))) {
    const index = wanted.findIndex(({ name, place }) => key === name || key === place);
    if (!arrays[index]) {
      const choices = wanted.flatMap(({ name, place }, at) =>
        arrays[at] ? `${place}${name ? ` (${name})` : ''}` : [],
      );
      throw invalid(`--out: ${key} is not an array argument; those are ${choices.join(', ') || 'none'}`);
    }
    if (files.has(index) || [...files.values()].some((other) => resolve(other) === resolve(file))) {
      throw invalid(`--out ${key}=${file} repeats an argument or a file`);
    }
    files.set(index, file);
  }
  return files;
}

function previewOf(array: NdArray): string {
  const spell = (value: unknown) => {
    if (Object.is(value, -0)) return '-0';
    const isShortFloat = array.type.size < 8 && typeof value === 'number' && !Number.isInteger(value);
    return isShortFloat ? Number(value.toPrecision(7)) : value;
  };
  return elementsOf(array, ELEMENTS_SHOWN).map(spell).join(' ') + (array.data.length > ELEMENTS_SHOWN ? ' ...' : '');
}

/** A file may have more axes than a device array can, which a flat parameter never sees. */
function allocate(device: Device, array: NdArray, { declared, type }: Argument, label: string): DeviceArray {
  const rank = declared?.kind === 'array' ? declared.rank : undefined;
  if (rank === undefined) return device.alloc(array.type, array.data);
  if (rank === array.shape.length) return device.alloc(array.type, array);
  throw invalid(`${label} is ${type}, but its array has the shape ${showShape(array.shape)}; reshape it`);
}

function isInput({ declared }: Argument): boolean {
  return declared?.kind === 'array' && declared.access === 'input';
}

export const command = defineCommand({
  operands: ['IMAGE', 'KERNEL', '[ARGUMENT...]'],
  options: {
    global: { short: 'g', value: 'SIZE', help: 'The work-items, such as 1000 or 640x480 (x first). Required' },
    local: { short: 'l', value: 'SIZE', help: 'The size of a group (default: the device chooses)' },
    out: {
      short: 'o',
      value: 'ARGUMENT=FILE',
      multiple: true,
      help: 'Save an array, by name or index from 0, as .npy',
    },
    spec: { value: 'CONSTANT=VALUE', multiple: true, help: 'Set a specialization constant, by name or id' },
    device: { short: 'd', value: 'SELECTOR', help: 'Where to run (default: the best device)' },
    ...SOURCE_OPTIONS,
  },
  details: `IMAGE may also be a file of OpenCL C (.cl) or CUDA C (.cu).

${section('Arguments', SPELLINGS)}

Without --out, the arrays that the kernel may write are printed: their start, or with --json all of them.

Example: offlane run saxpy.spv saxpy 2 x.npy y.npy --global 1000 --out 2=result.npy`,
  async run([path, name, ...texts], options) {
    const range = parseRange(options.global, options.local);
    const device = selectDevice(options.device);
    const { bytes, buildOptions } = await readProgram(path, options, !device.info.f64);
    // For its errors, which name the file.
    openImageFile(path, bytes, (code) => stateOfDevice(device).native.claims(code));
    const program = await device.loadProgram(bytes, {
      specConstants: parseConstants(options.spec ?? []),
      buildOptions,
    });
    const kernel = findKernel(program, path, name);
    const wanted = argumentsOf({
      ...kernel,
      signature: loadedKernelOf('run', kernel)!.signature,
    });
    if (texts.length !== wanted.length) {
      throw invalid(`${signatureText(name, wanted)} takes ${plural(wanted.length, 'argument')}, not ${texts.length}`);
    }
    const inputs = wanted.flatMap((argument, index) => inputsOf(argument, index, texts[index]));
    const labels = inputs.map(({ place, name }) => `argument ${place}${name ? ` (${name})` : ''}`);
    const given = inputs.map((input, at) => parseArgument(labels[at], input.text, input));
    const arrays = given.map(({ array }) => array);
    const files = parseOutputs(options.out ?? [], inputs, arrays);

    const onDevice = arrays.map((array, at) => array && allocate(device, array, inputs[at], labels[at]));
    const args: unknown[] = wanted.map(() => []);
    for (const [at, { index, field }] of inputs.entries()) {
      const value = onDevice[at] ?? given[at].value;
      if (field === undefined) args[index] = value;
      else (args[index] as unknown[]).push(value);
    }
    await device.run(kernel, range, args as ImageArgument[]);

    const results = [];
    for (const [index, array] of arrays.entries()) {
      const file = files.get(index);
      if (!array || (files.size > 0 ? !file : isInput(inputs[index]))) continue;
      await onDevice[index]!.read(array.data);
      if (file) writeFile(file, encodeNpy(array));
      results.push({ index, array, file });
    }
    const lines = results.map(({ index, array, file }) => {
      return `${labels[index]}: ${array.type.name}[${array.shape.join(', ')}] ${file ? `saved as ${file}` : previewOf(array)}`;
    });
    // Only --json needs every element as a value.
    const described = results.map(({ index, array, file }) => ({
      toJSON: () => ({
        index: inputs[index].index,
        field: inputs[index].field,
        name: inputs[index].name,
        type: array.type.name,
        shape: array.shape,
        file,
        values: file ? undefined : elementsOf(array),
      }),
    }));
    return {
      data: { device: device.id, kernel: name, arrays: described },
      text: [`ran ${name} on ${device.id}`, ...lines].join('\n'),
    };
  },
});
