/** `ArrayBuffer`, by which typed arrays of a work-item's own share their bytes. */
import { f16, SCALAR_TYPES, type ScalarType, u8 } from '../../core/types.js';
import { Constant, type Value } from '../../ir/ir.js';
import { integerOfBits } from '../../ir/types.js';
import { builtin, constantArgument, namespace } from '../context/statics.js';
import { fromStorage, storageOf, toStorage } from '../elements.js';
import type { Flow } from '../flow.js';
import { addressOf } from '../memory.js';
import { toCondition } from '../numbers/convert.js';
import { refuse } from '../syntax/source.js';
import { type ArrayValue, known, type Static, UNDEFINED, type Val } from '../values.js';
import { count, toCount } from './counts.js';
import { allocate, clear } from './scratch.js';

const owners = new WeakMap<Val, ArrayValue>();

function bytesIn({ length, element }: ArrayValue): number {
  return (length as { value: number }).value * element.size;
}

/** `array.buffer`. */
export function bufferOf(flow: Flow, array: ArrayValue): Static {
  if (!array.sites || array.bases || array.length.kind !== 'known') {
    refuse(
      'a kernel has the buffer only of a typed array that it made itself, at a constant length. Use subarray, or k.bitcast',
    );
  }
  const buffer = { ...namespace('an ArrayBuffer', { byteLength: known(bytesIn(array)) }), ...flow.newIdentity() };
  owners.set(buffer, array);
  return buffer;
}

export function makeArrayBuffer(): Static {
  const construct = (flow: Flow, [bytes = known(0)]: Val[]): Val => {
    const length = known(constantArgument(bytes, 'the length of an ArrayBuffer', 0, 2 ** 31));
    return bufferOf(flow, clear(flow, allocate(flow, 'ArrayBuffer', u8, length)));
  };
  return {
    ...namespace('ArrayBuffer', {}),
    call: () => refuse('ArrayBuffer is a class. Write new ArrayBuffer(...)'),
    construct,
  };
}

/** `new Float32Array(buffer, offset, length)`. Undefined if the first argument is no buffer. */
export function viewOf(
  flow: Flow,
  name: string,
  element: ScalarType,
  [buffer, offset = known(0), given]: Val[],
): ArrayValue | undefined {
  const owner = owners.get(buffer);
  if (!owner) return undefined;
  const from = constantArgument(offset, `the offset of a ${name}`, 0, bytesIn(owner));
  const room = (bytesIn(owner) - from) / element.size;
  const length = given ? constantArgument(given, `the length of this ${name}`, 0, Math.floor(room)) : room;
  if (from % element.size !== 0 || !Number.isInteger(length))
    refuse(`the offset and the bytes of a ${name} must be multiples of ${element.size}`);
  return {
    ...{ kind: 'array', element, access: 'inout', sites: owner.sites, bases: [owner], isView: true, unnamed: true },
    ...flow.newIdentity(),
    pointer: flow.op('offset', owner.pointer, from),
    length: known(length),
    site: { array: name, length },
  };
}

/** `getFloat32` or `setFloat32`, and so on. They go byte by byte, since an offset may have any alignment. */
function accessorsOf(flow: Flow, bytes: ArrayValue, type: ScalarType): [string, Static][] {
  const word = integerOfBits(Math.max(type.size, 4) * 8);
  const placesAt = (offset: Val, isLittleEndian: Val = UNDEFINED): [Value, Value][] => {
    const [from, isLittle] = [toCount(flow, offset), toCondition(flow, isLittleEndian)];
    return Array.from({ length: type.size }, (_, at) => [
      addressOf(flow, bytes, count(flow, 'add', from, known(at))),
      flow.op('select', isLittle, new Constant(word, 8 * at), 8 * (type.size - 1 - at)),
    ]);
  };
  const get = (_: Flow, offset: Val, isLittleEndian?: Val): Val => {
    const parts = placesAt(offset, isLittleEndian).map(([place, shift]) =>
      flow.op('shl', flow.resize(flow.load('i8', place), word, false), shift),
    );
    const bits = flow.resize(
      parts.reduce((a, b) => flow.op('or', a, b)),
      integerOfBits(type.size * 8),
      false,
    );
    return fromStorage(flow, type, flow.reinterpret(bits, storageOf(type)));
  };
  const set = (_: Flow, offset: Val, value: Val, isLittleEndian?: Val): Val => {
    const bits = flow.resize(flow.reinterpret(toStorage(flow, type, value), integerOfBits(type.size * 8)), word, false);
    for (const [place, shift] of placesAt(offset, isLittleEndian))
      flow.store(place, flow.resize(flow.op('lshr', bits, shift), 'i8', false));
    return UNDEFINED;
  };
  const name = type === f16 ? 'Float16' : type.arrayClass.name.replace('Array', '');
  return [
    [`get${name}`, { ...builtin(`get${name}`, get, 1, 2), ...flow.newIdentity() }],
    [`set${name}`, { ...builtin(`set${name}`, set, 2, 3), ...flow.newIdentity() }],
  ];
}

export function makeDataView(): Static {
  const construct = (flow: Flow, args: Val[]): Val => {
    const bytes = viewOf(flow, 'DataView', u8, args) ?? refuse('a DataView needs an ArrayBuffer that the kernel made');
    const types = Object.values(SCALAR_TYPES).filter(({ name }) => name !== 'bool');
    const members = Object.fromEntries(types.flatMap((type) => accessorsOf(flow, bytes, type)));
    return {
      ...namespace('a DataView', { ...members, buffer: args[0], byteLength: bytes.length }),
      ...flow.newIdentity(),
    };
  };
  return {
    ...namespace('DataView', {}),
    call: () => refuse('DataView is a class. Write new DataView(...)'),
    construct,
  };
}
