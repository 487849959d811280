/** Where each of a kernel's arguments goes in its argument block. It is worked out once for a kernel. */

import { type KernelParameter, layOutParameters, type ParameterField } from '../../core/parameters.js';
import type { InPlace, Signature } from '../../core/signature.js';
import { typeFromDescription } from '../../core/structs.js';
import type { ElementType } from '../../core/types.js';
import type { Mode } from '../schedule/storage.js';
import { ENCODINGS, type Encoding, untypedEncoding } from '../values.js';
import type { KernelFacts } from './kernel.js';
import { LocalArrays } from './local-arrays.js';

const MODES = { input: 'read', output: 'write', inout: 'update' } as const;

const NO_FIELDS: readonly Binding[] = [];

/** One argument of a launch. Every binding has every field, so that the launch loop sees one shape. */
export class Binding {
  readonly kind: 'pointer' | 'scalar' | 'bytes' | 'fields' | 'struct' | 'local' | 'image' | 'sampler';
  /** Such as "argument 1 (x)". */
  readonly label: string;
  /** The place of the value or address, and its parameter's index. */
  offset = 0;
  parameter = 0;
  /** A pointer's length, where the kernel takes one; otherwise -1. */
  lengthOffset = -1;
  /** The same for whether it clamps. */
  clampsOffset = -1;
  /** The number of axes that an array must have, or 0 if it is flat. */
  rank = 0;
  /** With a rank: its place among such arguments, where its sizes start in `Launcher.lengths`, and its hidden parameters. */
  rankedPlace = 0;
  firstSize = 0;
  readonly axisFields: { role: 'size' | 'stride'; axis: number; offset: number }[] = [];
  size = 0;
  /** An element's or a value's type. An image's arguments have none. */
  type: ElementType | undefined = undefined;
  /** The floats that an image's pointer is declared to point to. */
  pointee: KernelParameter['pointee'] = undefined;
  encoding: Encoding | undefined = undefined;
  /** How the kernel uses the memory behind a pointer or a picture. */
  mode: Mode = 'update';
  inPlace: InPlace | undefined = undefined;
  orValue = false;
  /** A picture's, where they are known. */
  dimensions: number | undefined = undefined;
  /** A struct's scalars, which are parameters of their own. */
  readonly parts: { from: number; to: number; size: number }[] = [];
  /** The scalars of an image's struct or vector, and the same without those that seem to be padding. */
  fields: readonly Binding[] = NO_FIELDS;
  unpaddedFields: readonly Binding[] = NO_FIELDS;
  /** For a pointer among such fields, its place in `Layout.bindings`; otherwise -1. */
  slot = -1;

  constructor(kind: Binding['kind'], index: number | string, name?: string) {
    this.kind = kind;
    this.label = name ? `argument ${index} (${name})` : `argument ${index}`;
  }
}

export interface RangeField {
  role: 'extent' | 'loopFrom' | 'loopStep';
  axis: number;
  offset: number;
}

export type Pointer = Pick<Binding, 'offset' | 'parameter'>;

export interface Layout {
  /** The arguments, and after them each pointer within one, so that its array is treated as any other is. */
  bindings: Binding[];
  argumentCount: number;
  rangeFields: RangeField[];
  /** The arguments that the kernel must read as they were before the launch, and those that could change them. */
  inputs: number[];
  written: number[];
  /** The parameters that take the fault record and the print buffer. */
  fault?: Pointer;
  print?: Pointer;
  /** The place of the seed of `Math.random`, or -1. */
  seedOffset: number;
  localArrays: LocalArrays | undefined;
  bytes: number;
}

function bindParameter(parameter: KernelParameter, index: number, offset: number): Binding {
  const { kind, scalar, size, name, handle, dimensions, pointee, orValue = false } = parameter;
  const valueKind = handle ?? (scalar ? 'scalar' : parameter.fields ? 'fields' : 'bytes');
  const binding = new Binding(kind === 'value' ? valueKind : kind, index, name);
  const encoding = scalar && untypedEncoding(scalar, size);
  return Object.assign(binding, { offset, parameter: index, size, encoding, dimensions, pointee, orValue });
}

function bindArgument(argument: Signature['args'][number], index: number, name: string | undefined, spare: number) {
  if (argument.kind === 'sampler') return new Binding('sampler', index, name);
  const type = typeFromDescription(argument.type);
  if (argument.kind === 'picture') {
    return Object.assign(new Binding('image', index, name), {
      type,
      mode: MODES[argument.access],
      dimensions: argument.dimensions,
    });
  }
  const binding = new Binding(argument.kind === 'array' ? 'pointer' : type.kind, index, name);
  const encoding = type.kind === 'scalar' ? ENCODINGS[type.name] : undefined;
  const mode = argument.kind === 'array' ? MODES[argument.access] : 'read';
  const inPlace = argument.kind === 'array' ? argument.inPlace : undefined;
  return Object.assign(binding, { offset: spare, parameter: -1, size: type.size, type, encoding, mode, inPlace });
}

/** Adds the pointers among the fields to `bindings`. */
function bindFields(bindings: Binding[], index: number, fields: readonly ParameterField[], written?: number[]): void {
  const whole = bindings[index];
  let position = 0;
  whole.fields = fields.map(({ kind, offset, size, scalar, pointee, isPadding }) => {
    const place = isPadding ? `${index}, byte ${offset}` : `${index}, field ${position++}`;
    const field = new Binding(kind === 'value' ? 'scalar' : kind, place);
    const encoding = scalar && untypedEncoding(scalar, size);
    Object.assign(field, { offset: whole.offset + offset, parameter: -1, size, encoding, pointee });
    if (kind === 'pointer') field.slot = bindings.push(field) - 1;
    if (written?.every((start) => Math.abs(start - offset) >= size)) field.mode = 'read';
    return field;
  });
  whole.unpaddedFields = whole.fields.filter((_, at) => !fields[at].isPadding);
}

/** The last parameter of an image's kernel that has assertions. */
const FAULT_RECORD: KernelParameter = { kind: 'pointer', size: 8, alignment: 8 };

/** Without `memoryUse`, every pointer of an image may be stored through. */
export function layOutArguments({ parameters, signature, memoryUse, notes }: KernelFacts): Layout {
  const { offsets, bytes } = layOutParameters(notes?.assertions ? [...parameters, FAULT_RECORD] : parameters);
  // An argument that the kernel never uses has no parameter. It is checked all the same, and written to spare bytes.
  const layout: Layout = {
    bindings: [],
    argumentCount: (signature?.args ?? parameters).length,
    rangeFields: [],
    inputs: [],
    written: [],
    fault: undefined,
    print: undefined,
    seedOffset: -1,
    localArrays: undefined,
    bytes: bytes + 8,
  };
  if (!signature) {
    layout.bindings = parameters.map((parameter, index) => bindParameter(parameter, index, offsets[index]));
    for (const [index, { fields }] of parameters.entries()) {
      if (memoryUse?.written[index] === false) layout.bindings[index].mode = 'read';
      if (fields) bindFields(layout.bindings, index, fields, memoryUse?.writtenFields[index]);
    }
    if (notes?.assertions) layout.fault = { offset: offsets.at(-1)!, parameter: parameters.length };
    return layout;
  }
  layout.bindings = signature.args.map((argument, index) => {
    const first = signature.parameters.findIndex((role) => 'argument' in role && role.argument === index);
    return bindArgument(argument, index, parameters[first]?.name?.split('.')[0], bytes);
  });
  let [rankedPlace, firstSize] = [0, layout.bindings.length];
  for (const [index, argument] of signature.args.entries()) {
    if (argument.kind !== 'array' || !argument.rank) continue;
    Object.assign(layout.bindings[index], { rank: argument.rank, rankedPlace: rankedPlace++, firstSize });
    firstSize += argument.rank;
  }
  for (const [index, role] of signature.parameters.entries()) {
    const offset = offsets[index];
    if (role.role === 'seed') layout.seedOffset = offset;
    else if ('id' in role) layout.localArrays ??= new LocalArrays(signature, offsets);
    else if ('axis' in role && 'argument' in role) layout.bindings[role.argument].axisFields.push({ ...role, offset });
    else if ('axis' in role) layout.rangeFields.push({ role: role.role, axis: role.axis, offset });
    else if (!('argument' in role)) layout[role.role] = { offset, parameter: index };
    else {
      const binding = layout.bindings[role.argument];
      if (role.role === 'length') binding.lengthOffset = offset;
      else if (role.role === 'clamps') binding.clampsOffset = offset;
      else Object.assign(binding, { offset, parameter: index });
      if (role.role === 'value') binding.parts.push({ from: role.offset, to: offset, size: parameters[index].size });
    }
  }
  // A kernel that was saved with version 1 sees its own writes through an input.
  for (const [index, { kind, parameter, mode, inPlace }] of signature.version > 1 ? layout.bindings.entries() : []) {
    if (kind === 'pointer' && parameter >= 0 && inPlace?.bytes !== 0)
      layout[mode === 'read' ? 'inputs' : 'written'].push(index);
  }
  return layout;
}
