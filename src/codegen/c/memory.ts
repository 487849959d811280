/**
 * Native code has none of WebAssembly's protection, so each address is compared with `limit` before it is used. The limit
 * lies far enough inside the mapped memory for the offset and the lanes that may follow the address.
 *
 * An access that `isRare` is written as a loop over its lanes, which the compiler gets through far sooner.
 */
import {
  type Atomic,
  ELEMENT_BYTES,
  type Element,
  type Load,
  type Operand,
  type Place,
  type Store,
} from '../lanes/code.js';
import { Status } from '../lanes/frame.js';
import { loadBytes, storeBytes } from './bytes.js';
import type { Registers } from './registers.js';
import { SCALAR_TYPES } from './scalars.js';
import { gather, lookUp } from './scattered.js';
import { isShortStride, loadStrided, type RegisterAt, reverse, storeStrided } from './strided.js';
import type { Lanes } from './vectors.js';

export function storedType(element: Element, bytes: number): string {
  return bytes < 4 ? `u${8 * bytes}` : SCALAR_TYPES[element];
}

export function loadedType({ target, bytes, volatile }: Load): string {
  return (volatile ? 'volatile ' : '') + storedType(target.element, bytes);
}

export function emitLoad(registers: Registers, load: Load, isRare: boolean): string[] {
  const { target } = load;
  const lines = check(registers, load);
  if (target.element === 'i8') return [...lines, loadBytes(registers, load)];
  if (!target.vector) return [...lines, `${registers.name(target)} = ${laneAt(registers, loadedType(load), load, 0)};`];
  const assign = (first: number) =>
    `${registers.name(target, first)} = ${loadRegister(registers, load, first, isRare)};`;
  return [...lines, ...registers.firstLanes(target).map(assign)];
}

export function emitStore(registers: Registers, store: Store, isRare: boolean): string[] {
  const { value, address, offset, bytes, stride, mask } = store;
  const type = storedType(value.element, bytes);
  const lines = check(registers, store);
  if (value.element === 'i8') return [...lines, storeBytes(registers, store)];
  if (!value.vector) {
    const isInteger = value.kind === 'variable' && type.startsWith('u');
    const scalar = isInteger ? `IN_REGISTER(${registers.scalar(value)})` : registers.scalar(value);
    return [...lines, `${laneAt(registers, type, store, 0)} = ${scalar};`];
  }
  const lanes = registers.lanesOf(value);
  const isReversed = stride === -bytes;
  if (isShortStride(store) && !isReversed && lanes.set.assembly['store bytes']) {
    const storeRegister = (first: number) =>
      storeStrided(lanes, store, registers.slice(value, first, lanes).text, registersFrom(registers, store, first));
    return [...lines, ...registers.firstLanes(value).flatMap(storeRegister)];
  }
  if (address.vector && isRare) {
    const storeRegister = (first: number): string => {
      const loop = `${overLanes(registers, address, first, lanes)} AT(${type}, at[lane], ${offset}) = values[lane];`;
      return `{ __auto_type values = ${registers.slice(value, first, lanes).text}; ${loop} }`;
    };
    return [...lines, ...registers.firstLanes(value).map(storeRegister)];
  }
  if (address.vector || Math.abs(stride) !== bytes) {
    const storeLane = (_: unknown, lane: number) =>
      `${laneAt(registers, type, store, lane)} = ${registers.lane(value, lane)};`;
    return [...lines, ...Array.from({ length: registers.width }, storeLane)];
  }

  const code = lanes.set.assembly[`store ${bytes}`];
  for (const first of registers.firstLanes(value)) {
    const slice = registers.slice(value, first, lanes);
    const text = isReversed ? reverse(lanes, slice) : slice.text;
    const lowestLane = isReversed ? first + lanes.count - 1 : first;
    const place = laneAt(registers, bytes < 4 ? `v${type}` : lanes.typeOf(value.element), store, lowestLane);
    if (mask || (code && bytes < 4)) {
      const active = lanes.as('bool', mask ? `${registers.scalar(mask)} >> ${first}` : '-1').text;
      lines.push(`__asm__("${code}" : "+m"(${place}) : "v"(${text}), "Yk"(${active}));`);
    } else {
      lines.push(`${place} = ${bytes < 4 ? `__builtin_convertvector(${text}, v${type})` : text};`);
    }
  }
  return lines;
}

export function emitAtomic(registers: Registers, { target, op, address, operands }: Atomic): string[] {
  const at = registers.scalar(address);
  const result = registers.name(target);
  const place = `(${SCALAR_TYPES[target.element]} *)(memory + ${at})`;
  const [first, second] = operands.map((operand) => registers.scalar(operand));
  const checks = [
    ...check(registers, { address, stride: 0 }),
    `if (RARELY(${at} % ${ELEMENT_BYTES[target.element]})) return ${Status.wildAccess};`,
  ];
  if (op === 'load') return [...checks, `${result} = __atomic_load_n(${place}, __ATOMIC_SEQ_CST);`];
  if (op === 'compareExchange')
    return [...checks, `${result} = __sync_val_compare_and_swap(${place}, ${first}, ${second});`];
  const name = op === 'exchange' ? 'exchange_n' : `fetch_${op}`;
  return [...checks, `${result} = __atomic_${name}(${place}, ${first}, __ATOMIC_SEQ_CST);`];
}

/** The register of a vector that starts at a lane. */
function loadRegister(registers: Registers, load: Load, first: number, isRare: boolean): string {
  const { target, address, bytes, stride, table } = load;
  const lanes = registers.lanesOf(target);
  const type = loadedType(load);
  const asTarget = (text: string): string => lanes.as(target.element, text).text;
  if (load.volatile) return loadEachLane(registers, load, first, isRare);
  if (address.vector) {
    const mask = load.mask && !isRare ? `${registers.scalar(load.mask)} >> ${first}` : undefined;
    const gathered = gather(lanes, registers.slice(address, first, lanes), load, mask);
    return gathered ? asTarget(gathered) : loadEachLane(registers, load, first, isRare);
  }
  const registerAt = registersFrom(registers, load, table ? 0 : first);
  if (table) return asTarget(lookUp(lanes, registers.slice(table.indices, first, lanes), load, registerAt));
  if (stride === 0)
    return lanes.splat(target.element, `(${SCALAR_TYPES[target.element]})${laneAt(registers, type, load, 0)}`).text;
  if (isShortStride(load) && lanes.count > 4) return asTarget(loadStrided(lanes, load, registerAt));
  if (stride !== bytes) return loadEachLane(registers, load, first, isRare);
  if (bytes >= 4) return laneAt(registers, lanes.typeOf(target.element), load, first);
  const small = laneAt(registers, `v${type}`, load, first);
  const code = lanes.set.assembly[`load ${bytes}`];
  const extend = `({ vu32 made; __asm__("${code}" : "=v"(made) : "m"(${small})); made; })`;
  return code ? extend : `__builtin_convertvector(${small}, vu32)`;
}

function loadEachLane(registers: Registers, load: Load, first: number, isRare: boolean): string {
  const { target, address, offset } = load;
  const lanes = registers.lanesOf(target);
  const type = loadedType(load);
  if (!isRare || !address.vector)
    return lanes.list(target.element, (lane) => laneAt(registers, type, load, first + lane)).text;
  const loop = `${overLanes(registers, address, first, lanes)} made[lane] = AT(${type}, at[lane], ${offset});`;
  return `({ ${lanes.typeOf(target.element)} made; ${loop} made; })`;
}

/** The head of a loop in which `at[lane]` is each address of one register's lanes. */
function overLanes(registers: Registers, addresses: Operand, first: number, lanes: Lanes): string {
  const { text } = registers.slice(addresses, first, lanes);
  return `__auto_type at = ${text}; for (int lane = 0; lane < ${lanes.count}; lane++)`;
}

function laneAt(registers: Registers, type: string, { address, offset, stride }: Place, lane: number): string {
  if (address.vector) return `AT(${type}, ${registers.lane(address, lane)}, ${offset})`;
  return `AT(${type}, ${registers.scalar(address)}, ${offset + lane * stride})`;
}

function registersFrom(registers: Registers, place: Place, lane: number): RegisterAt {
  return (type, distance) => laneAt(registers, type, { ...place, offset: place.offset + distance }, lane);
}

function check(registers: Registers, { address, stride }: Pick<Place, 'address' | 'stride'>): string[] {
  // `emitFarAccess` has checked it.
  if (address.element === 'i64') return [];
  if (address.vector) return checkLanes(registers, address);
  const at = registers.scalar(address);
  if (at === 'frame') return [];
  // Lanes that go downwards must not pass address zero.
  return stride < 0 ? [`CHECK(${at});`, `CHECK(${at} - ${-stride * (registers.width - 1)}u);`] : [`CHECK(${at});`];
}

function checkLanes(registers: Registers, addresses: Operand): string[] {
  const lanes = registers.narrow;
  return registers.firstLanes(addresses).map((first) => {
    const limits = lanes.splat('i32', 'limit');
    const beyond = lanes.apply('ult', 'bool', limits, registers.slice(addresses, first, lanes));
    return `if (RARELY(${registers.bits(beyond)})) return ${Status.wildAccess};`;
  });
}
