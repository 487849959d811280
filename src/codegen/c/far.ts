/**
 * Accesses by 64-bit addresses. One that is not near must lie in a _window_: a stretch of far memory that is ours, such as
 * a user's buffer. Each access remembers the window that it last hit, and asks the caller only when it leaves that.
 *
 * A window has no margin. So a store is checked to the byte, and a load that hangs over the edge reads a copy.
 */
import { type Atomic, ELEMENT_BYTES, type Load, type Store, variable } from '../lanes/code.js';
import { Status } from '../lanes/frame.js';
import { emitAtomic, emitLoad, emitStore, loadedType, storedType } from './memory.js';
import type { Registers } from './registers.js';
import { SCALAR_TYPES } from './scalars.js';

type Access = Load | Store | Atomic;

/** Accesses that share a place in `seen` only cost each other time. */
const SITES = 64;

/**
 * `REACH` declares `near`, which stands for `at` as a distance from `memory`. The bytes from `low` to `high` are used.
 * `lie_together` tells whether all lanes are near, or all in the window that the access last hit.
 */
export const FAR_PRELUDE = `
#define SITES ${SITES}
#define WILD (~0ull)
typedef struct { u64 start, end; } Window;
typedef struct Host {
  int (*is_terminating)(void);
  u64 (*reach)(struct Host *, Window *seen, u64 at, i32 low, i32 high, int loads);
  u64 shift;
  Window seen[SITES];
} Host;
#define REACH(near, site, at, low, high, ...) u64 near = at; \\
  if (near > limit || (low < 0 && near + low > limit)) { \\
    Window *seen = host->seen + site; \\
    if (!RARELY(near + low < seen->start || near + low > seen->end - (high - low))) near += host->shift; \\
    else if ((near = host->reach(host, seen, near, __VA_ARGS__)) == WILD) return ${Status.wildAccess}; }
static inline __attribute__((always_inline))
int lie_together(vu64 *parts, int width, u32 limit, Host *host, int site, i32 low, i32 high, u64 *shift) {
  int is_near = parts[0][0] <= limit;
  u64 first = is_near ? 0 : host->seen[site].start - low, last = is_near ? limit : host->seen[site].end - high;
  vi64 outside = { 0 };
  i64 any = 0;
  for (int part = 0; part < width / (BYTES / 8); part++) outside |= (parts[part] < first) | (parts[part] > last);
  for (int lane = 0; lane < BYTES / 8; lane++) any |= outside[lane];
  *shift = is_near ? 0 : host->shift;
  return !any;
}
`;

/** The bytes that the code for an access with a scalar address may touch, counted from that address. */
function spanOf({ width, narrow }: Registers, access: Access): [low: number, high: number] {
  if (access.kind === 'atomic') return [0, ELEMENT_BYTES[access.target.element]];
  const { offset, stride, bytes } = access;
  const { vectorBytes } = narrow.set;
  const last = (access.kind === 'load' ? access.target : access.value).vector ? stride * (width - 1) : 0;
  const [low, high] = [offset + Math.min(last, 0), offset + Math.max(last, 0) + bytes];
  if (access.kind === 'store') return [low, high];
  // Tables, and lanes that lie apart, are loaded as whole registers.
  if (access.table) return [low, low + 2 * Math.max(access.table.bytes, vectorBytes)];
  return [low, last === 0 || stride === bytes ? high : high + vectorBytes];
}

/** Of a masked store, whose lanes are consecutive, only the active ones need lie in the window. */
function activeSpanOf(registers: Registers, { offset, stride, bytes, mask }: Store): string {
  const bits = registers.scalar(mask!);
  const ends = [`__builtin_ctz(${bits})`, `(31 - __builtin_clz(${bits}))`];
  const [low, high] = stride < 0 ? ends.toReversed() : ends;
  return `${offset} + ${low} * ${stride}, ${offset + bytes} + ${high} * ${stride}`;
}

function emitWhole(registers: Registers, access: Access, site: number): string[] {
  const address = variable('i64', false);
  const [low, high] = spanOf(registers, access);
  const needed = access.kind === 'store' && access.mask ? activeSpanOf(registers, access) : `${low}, ${high}`;
  const place = `${registers.name(address)}, ${site}, ${registers.scalar(access.address)}`;
  const reach = `{ REACH(${place}, (${low}), (${high}), ${needed}, ${Number(access.kind === 'load')})`;
  if (access.kind === 'load') return [reach, ...emitLoad(registers, { ...access, address }, false), '}'];
  if (access.kind === 'store') return [reach, ...emitStore(registers, { ...access, address }, false), '}'];
  return [reach, ...emitAtomic(registers, { ...access, address }), '}'];
}

/** Each lane has an address of its own. Checking them all at once lets the processor overlap more of their misses. */
function emitScattered(registers: Registers, access: Load | Store, site: number): string[] {
  const { address, offset, bytes, mask } = access;
  const { width } = registers;
  const data = access.kind === 'load' ? access.target : access.value;
  const declare = (name: string, operand: typeof data, isSet: boolean): string => {
    const lanes = registers.lanesOf(operand);
    const parts = isSet
      ? registers.firstLanes(operand).map((first) => registers.slice(operand, first, lanes).text)
      : [0];
    const forms = `${lanes.typeOf(operand.element)} parts[${width / lanes.count}]; ${SCALAR_TYPES[operand.element]} lanes[${width}];`;
    return `union { ${forms} } ${name} = { { ${isSet ? parts.join(', ') : '{ 0 }'} } };`;
  };
  const active = `${mask ? registers.scalar(mask) : '~0u'} & ${2 ** width - 1}u`;
  const span = `${offset}, ${offset + bytes}`;
  const move = (near: string) =>
    access.kind === 'load'
      ? `data.lanes[lane] = AT(${loadedType(access)}, ${near}, ${offset});`
      : `AT(${storedType(data.element, bytes)}, ${near}, ${offset}) = data.lanes[lane];`;
  const results =
    access.kind === 'load'
      ? registers
          .firstLanes(data)
          .map((first, part) => `${registers.name(access.target, first)} = data.parts[${part}];`)
      : [];
  return [
    `{ ${declare('places', address, true)} ${declare('data', data, access.kind === 'store')}`,
    `u32 left = ${active}; u64 shift;`,
    `if (left == ${2 ** width - 1}u && lie_together(places.parts, ${width}, limit, host, ${site}, ${span}, &shift))`,
    `for (int lane = 0; lane < ${width}; lane++) ${move('places.lanes[lane] + shift')}`,
    'else for (; left; left &= left - 1) { int lane = __builtin_ctz(left);',
    `REACH(near, ${site}, places.lanes[lane], ${span}, ${span}, ${Number(access.kind === 'load')}) ${move('near')} }`,
    ...results,
    '}',
  ];
}

/** `count` is the number of such accesses before it in its function. */
export function emitFarAccess(registers: Registers, access: Access, count: number): string[] {
  const site = count % SITES;
  return access.kind !== 'atomic' && access.address.vector
    ? emitScattered(registers, access, site)
    : emitWhole(registers, access, site);
}
