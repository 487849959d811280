/** Makes struct types, and lays them out as C does. */
import { inspect } from 'node:util';
import { OffloadError } from './error.js';
import { alignUp } from './numbers.js';
import type { TypeDescription } from './signature.js';
import {
  brief,
  type ElementType,
  type Fields,
  isArgumentType,
  isElementType,
  readValue,
  SCALAR_TYPES,
  type StructType,
  structs,
  writeValue,
} from './types.js';

/** What `struct` takes for a field: a type, or an array of fixed length such as `[f32, 3]`. */
export type Field = ElementType | readonly [element: Field, length: number];

type TypeOfField<F> = F extends readonly [infer Element, infer Length extends number]
  ? Omit<StructType, 'element' | 'length'> & { readonly element: TypeOfField<Element>; readonly length: Length }
  : F extends ElementType
    ? F
    : never;

function viewOfElements(type: StructType, bytes: ArrayBufferView, operation: string): DataView {
  if (!ArrayBuffer.isView(bytes)) {
    throw new OffloadError('INVALID_ARGUMENT', `${operation}: ${inspect(bytes)} is not a typed array`);
  }
  if (bytes.byteLength % type.size !== 0) {
    const message = `${operation}: ${bytes.byteLength} bytes are not a whole number of ${type.size}-byte ${type.name}`;
    throw new OffloadError('INVALID_ARGUMENT', message);
  }
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

function viewOfElement(type: StructType, bytes: ArrayBufferView, index: number, operation: string): DataView {
  const length = viewOfElements(type, bytes, operation).byteLength / type.size;
  if (!Number.isInteger(index) || index < 0 || index >= length) {
    throw new OffloadError('OUT_OF_BOUNDS', `${operation}: index ${index} is outside an array of length ${length}`);
  }
  return new DataView(bytes.buffer, bytes.byteOffset + index * type.size, type.size);
}

/** A struct is taken apart into its scalars, on the call stack, wherever it is used. */
const MOST_STRUCT_BYTES = 2 ** 20;
const MOST_STRUCT_NESTING = 255;

function nestingOf({ fields }: StructType): number {
  const inner = Object.values(fields).reduce((most, field) => Math.max(most, structs.get(field) ?? 0), 0);
  if (inner < MOST_STRUCT_NESTING) return inner + 1;
  throw new OffloadError('INVALID_ARGUMENT', `struct: structs may nest ${MOST_STRUCT_NESTING} deep, and no deeper`);
}

function typeOfField(name: string, field: unknown, whole = field, depth = 0): ElementType {
  if (isElementType(field)) return field;
  const fail = (problem: string): never => {
    throw new OffloadError('INVALID_ARGUMENT', `struct: field ${name} is ${brief(whole)}, ${problem}`);
  };
  if (!Array.isArray(field) || field.length !== 2 || depth > MOST_STRUCT_NESTING) {
    const isRecord = (field as object | undefined)?.constructor === Object && !isArgumentType(field);
    return fail(
      `not a type such as f32, an array such as [f32, 3] or another struct${isRecord ? '. Wrap it in struct(...)' : ''}`,
    );
  }
  const [element, length] = [typeOfField(name, field[0], whole, depth + 1), field[1]];
  const most = Math.floor(MOST_STRUCT_BYTES / element.size);
  if (!Number.isInteger(length) || length < 1 || length > most)
    fail(`but its length must be a whole number from 1 to ${most}`);
  const fields = Object.fromEntries(Array(length).fill(element).entries());
  return makeStruct(fields, { name: `[${element.name}, ${length}]`, element, length });
}

function layOut(fields: Fields): Pick<StructType, 'size' | 'alignment' | 'offsets'> {
  const entries = Object.entries(fields);
  const offsets: Record<string, number> = {};
  let end = 0;
  let alignment = 1;
  for (const [name, field] of entries) {
    offsets[name] = alignUp(end, field.alignment);
    end = offsets[name] + field.size;
    alignment = Math.max(alignment, field.alignment);
  }
  if (end > MOST_STRUCT_BYTES) {
    const message = `struct: its fields take ${end} bytes, and the limit is ${MOST_STRUCT_BYTES}; use an array`;
    throw new OffloadError('INVALID_ARGUMENT', message);
  }
  return { size: alignUp(end, alignment), alignment, offsets: Object.freeze(offsets) };
}

/** A record type, for elements and arguments. Its fields lie in the order given, as in C. */
export function struct<const F extends { readonly [name: string]: Field }>(
  fields: F,
): StructType<{ readonly [Name in keyof F]: TypeOfField<F[Name]> }> {
  const given = typeof fields === 'object' && fields !== null ? Object.entries(fields) : [];
  if (given.length === 0) {
    throw new OffloadError('INVALID_ARGUMENT', 'struct: give at least one field, as in struct({ x: f32 })');
  }
  const entries = given.map(([key, field]) => [key, typeOfField(key, field)] as const);
  const name = `{ ${entries.map(([key, field]) => `${key}: ${field.name}`).join(', ')} }`;
  return makeStruct(Object.fromEntries(entries), { name }) as never;
}

function makeStruct(fields: Fields, identity: Pick<StructType, 'name' | 'element' | 'length'>): StructType {
  const type: StructType = {
    kind: 'struct',
    ...identity,
    ...layOut(fields),
    arrayClass: Uint8Array,
    fields: Object.freeze(fields),
    pack(values) {
      const view = new DataView(new ArrayBuffer(values.length * type.size));
      for (const [index, value] of values.entries()) {
        writeValue(type, view, index * type.size, value, `pack: values[${index}]`);
      }
      return new Uint8Array(view.buffer);
    },
    unpack(bytes) {
      const length = viewOfElements(type, bytes, 'unpack').byteLength / type.size;
      return Array.from({ length }, (_, index) => type.get(bytes, index));
    },
    get: (bytes, index) => readValue(type, viewOfElement(type, bytes, index, 'get'), 0) as Record<string, unknown>,
    set(bytes, index, value) {
      const view = viewOfElement(type, bytes, index, 'set');
      // Staged, so that a bad field leaves the element as it was.
      const staged = new Uint8Array(view.buffer, view.byteOffset, type.size).slice();
      const stagedView = new DataView(staged.buffer);
      for (const [name, fieldValue] of Object.entries(value)) {
        if (!Object.hasOwn(type.fields, name)) {
          throw new OffloadError('INVALID_ARGUMENT', `set: ${type.name} has no field ${name}`);
        }
        writeValue(type.fields[name], stagedView, type.offsets[name], fieldValue, `set: value.${name}`);
      }
      new Uint8Array(view.buffer, view.byteOffset).set(staged);
    },
  };
  structs.set(type, nestingOf(type));
  return Object.freeze(type);
}

export function typeFromDescription(description: TypeDescription): ElementType {
  if (typeof description === 'string') return SCALAR_TYPES[description];
  if (!('fields' in description))
    return typeOfField('of a saved kernel', [typeFromDescription(description.element), description.length]);
  return struct(Object.fromEntries(description.fields.map(([name, field]) => [name, typeFromDescription(field)])));
}
