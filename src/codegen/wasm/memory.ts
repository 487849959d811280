/** Emits loads, stores and atomics. */
import { type Atomic, ELEMENT_BYTES, type Load, literal, type Place, type Store } from '../lanes/code.js';
import { scalarTypeOf } from './binary.js';
import { type Locals, lanesPerPiece } from './locals.js';

/** The others are `rmw.` and their own name. */
const ATOMIC_NAMES: Record<string, string> = { load: 'load', exchange: 'rmw.xchg', compareExchange: 'rmw.cmpxchg' };

export function emitLoad(locals: Locals, load: Load): void {
  const { code } = locals;
  const { target, address, offset, bytes, stride } = load;
  if (!target.vector) {
    locals.push(address);
    code.access(`${scalarTypeOf(target.element)}.load${bytes < 4 ? `${8 * bytes}_u` : ''}`, offset);
    locals.pop(target);
    return;
  }
  locals.setPieces(target, (piece, firstLane) => {
    if (!address.vector && stride === bytes) {
      loadConsecutive(locals, load, firstLane);
    } else if (!address.vector && bytes < 4 && stride > 0 && stride <= 4) {
      loadSpaced(locals, load, firstLane);
    } else if (address.vector || stride !== 0 || bytes < 4) {
      loadLaneByLane(locals, load, firstLane);
    } else if (piece > 0) {
      locals.push(target, 0);
    } else {
      locals.push(address);
      code.access(`v128.load${8 * bytes}_splat`, offset);
    }
  });
}

export function emitStore(locals: Locals, store: Store): void {
  const { code } = locals;
  const { value, address, offset, bytes, stride } = store;
  if (!value.vector) {
    locals.push(address);
    locals.push(value);
    code.access(`${scalarTypeOf(value.element)}.store${bytes < 4 ? 8 * bytes : ''}`, offset);
    return;
  }
  const count = lanesPerPiece(value);
  for (let piece = 0; piece < locals.piecesOf(value); piece++) {
    if (!address.vector && stride === bytes) {
      storeConsecutive(locals, store, piece, piece * count);
      continue;
    }
    for (let lane = 0; lane < count; lane++) {
      const laneOffset = pushAddress(locals, store, piece * count + lane);
      locals.push(value, piece);
      code.access(`v128.store${8 * bytes}_lane`, laneOffset, (lane * ELEMENT_BYTES[value.element]) / bytes);
    }
  }
}

export function emitAtomic(locals: Locals, { target, op, address, operands }: Atomic): void {
  for (const operand of [address, ...operands]) locals.push(operand);
  const name = ATOMIC_NAMES[op] ?? `rmw.${op}`;
  locals.code.alignedAccess(`${target.element}.atomic.${name}`, Math.log2(ELEMENT_BYTES[target.element]), 0);
  locals.pop(target);
}

function loadConsecutive(locals: Locals, { address, offset, bytes }: Load, firstLane: number): void {
  const { code } = locals;
  const start = offset + firstLane * bytes;
  locals.push(address);
  if (bytes === 1) code.access('v128.load32_zero', start).op('i16x8.extend_low_i8x16_u').op('i32x4.extend_low_i16x8_u');
  else code.access(bytes === 2 ? 'v128.load16x4_u' : 'v128.load', start);
}

/** Small lanes that all lie within 16 bytes are shuffled into place, between the zeros of a second vector. */
function loadSpaced(locals: Locals, { address, offset, bytes, stride }: Load, firstLane: number): void {
  const { code } = locals;
  const sourceOf = (byte: number): number => (byte % 4 < bytes ? (byte >> 2) * stride + (byte % 4) : 16);
  locals.push(address);
  code.access('v128.load', offset + firstLane * stride);
  code.vectorConstant(literal('i32', 0, true));
  code.op('i8x16.shuffle').byte(...Array.from({ length: 16 }, (_, byte) => sourceOf(byte)));
}

function loadLaneByLane(locals: Locals, load: Load, firstLane: number): void {
  const { code } = locals;
  const { target, bytes } = load;
  // Each lane's load takes its address from under the vector so far, so all addresses go on the stack first.
  const lanes = Array.from({ length: lanesPerPiece(target) }, (_, lane) => lane);
  const offsets = lanes.toReversed().map((lane) => pushAddress(locals, load, firstLane + lane));
  if (bytes < 4) code.vectorConstant(literal('i32', 0, true));
  for (const lane of lanes) {
    const offset = offsets.pop()!;
    if (lane === 0 && bytes >= 4) code.access(`v128.load${8 * bytes}_zero`, offset);
    else code.access(`v128.load${8 * bytes}_lane`, offset, (lane * ELEMENT_BYTES[target.element]) / bytes);
  }
}

function storeConsecutive(
  locals: Locals,
  { value, address, offset, bytes }: Store,
  piece: number,
  firstLane: number,
): void {
  const { code } = locals;
  const start = offset + firstLane * bytes;
  locals.push(address);
  locals.push(value, piece);
  if (bytes >= 4) {
    code.access('v128.store', start);
    return;
  }
  const lowBytes = Array.from({ length: 16 }, (_, byte) => (4 * Math.floor(byte / bytes) + (byte % bytes)) % 16);
  locals.push(value, piece);
  code.op('i8x16.shuffle').byte(...lowBytes);
  code.access(`v128.store${32 * bytes}_lane`, start, 0);
}

/** Pushes the address of a lane, and gives the offset to go with it. */
function pushAddress(locals: Locals, { address, offset, stride }: Place, lane: number): number {
  locals.pushLane(address, lane);
  if (address.vector) return offset;
  if (stride >= 0) return offset + lane * stride;
  locals.code.constant(literal(address.element, lane * stride)).op(`${address.element}.add`);
  return offset;
}
