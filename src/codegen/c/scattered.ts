/** Accesses whose lanes lie anywhere. */
import { ELEMENT_BYTES, type Load, type Store } from '../lanes/code.js';
import { GATHERED, Status } from '../lanes/frame.js';
import type { Registers } from './registers.js';
import type { RegisterAt } from './strided.js';
import type { Expression, Lanes } from './vectors.js';

/** Gather instructions take signed indices, so the base lies in the middle of the memory and their top bit is flipped. */
const MIDDLE = '0x80000000u';

function gatherAll(lanes: Lanes, offset: number, wordBytes: number): string {
  const { set } = lanes;
  // The instruction clears its mask, and waits for the old contents of its result.
  const mask = set.maskRegisters ? '"+&Yk"(all)' : '"+&v"(all)';
  const inputs = `"r"(memory + ${MIDDLE} + ${offset}), "v"(at ^ ${MIDDLE}), "m"(WHOLE_MEMORY)`;
  const start = `${lanes.typeOf('bool')} all = ~(${lanes.typeOf('bool')}){ 0 };`;
  return `{ ${start} __asm__("${set.assembly[`gather ${wordBytes}`]}" : "+&v"(made), ${mask} : ${inputs}); }`;
}

function gatherEach(lanes: Lanes, offset: number, wordBytes: number): string {
  const word = `AT(u${8 * wordBytes}, at[__builtin_ctz(wanted)], ${offset})`;
  const inputs = `"m"(${word}), "Yk"((${lanes.typeOf('bool')})(wanted & -wanted))`;
  return `for (; wanted; wanted &= wanted - 1) __asm__("${lanes.set.assembly[`insert ${wordBytes}`]}" : "+v"(made) : ${inputs});`;
}

/**
 * One register of lanes, from as many addresses. Undefined where the instruction set has no gather. A lane of less than
 * a word is loaded with the bytes after it, which are always mapped.
 *
 * A gather takes as long for one lane as for all. So where few of the bits in `mask` are set, as towards the end of a
 * loop over ragged rows, their lanes are loaded one by one.
 */
export function gather(
  lanes: Lanes,
  addresses: Expression,
  { offset, bytes }: Load,
  mask?: string,
): string | undefined {
  const { set, wide, count } = lanes;
  const wordBytes = Math.max(bytes, 4);
  if (!set.assembly[`gather ${wordBytes}`]) return undefined;
  let steps = gatherAll(lanes, offset, wordBytes);
  if (mask && set.assembly[`insert ${wordBytes}`]) {
    const choice = `u32 wanted = ${mask} & ${2 ** count - 1}; if (__builtin_popcount(wanted) > ${count / 2})`;
    steps = `${choice} ${steps} else ${gatherEach(lanes, offset, wordBytes)}`;
  }
  const words = `({ __auto_type at = ${addresses.text}; ${wide ? 'vu64' : 'vu32'} made = { 0 }; ${steps} made; })`;
  return bytes < 4 ? `${words} & ${2 ** (8 * bytes) - 1}` : words;
}

/** Each pair of the table's registers is permuted by the low bits of the words' numbers, and the higher bits choose. */
export function lookUp(lanes: Lanes, indices: Expression, load: Load, registerAt: RegisterAt): string {
  const { vectorBytes } = lanes.set;
  const words = lanes.as('i32', 'words');
  const choose = (start: number, bytes: number): Expression => {
    const half = bytes / 2;
    if (half === vectorBytes) {
      const pair = [start, start + half].map((distance) => lanes.as('i32', registerAt('vu32', distance)));
      return lanes.assemble('permute 4', 'i32', [words, ...pair])!;
    }
    if (start + half >= load.table!.bytes) return choose(start, half);
    const isLow = lanes.apply('eq', 'bool', lanes.as('i32', `words & ${half / 4}`), lanes.constant('i32', 0n));
    return lanes.select(isLow, choose(start, half), choose(start + half, half));
  };
  const chosen = choose(0, Math.max(2 ** Math.ceil(Math.log2(load.table!.bytes)), 2 * vectorBytes)).text;
  const part = load.bytes < 4 ? ` >> (${indices.text} & 3) * 8 & ${2 ** (8 * load.bytes) - 1}` : '';
  return `({ vu32 words = ${indices.text} >> 2; ${chosen}${part}; })`;
}

/** A call of one of the prelude's routines for each register. What they load comes back through the frame. */
export function callScattered(registers: Registers, access: Load | Store): string[] {
  const { address, offset, bytes, mask } = access;
  const data = access.kind === 'load' ? access.target : access.value;
  const lanes = registers.lanesOf(data);
  return registers.firstLanes(data).flatMap((first) => {
    const active = `${mask ? registers.scalar(mask) : '~0u'} >> ${first} & ${2 ** lanes.count - 1}`;
    const start = `memory + ${offset}, limit, ${registers.slice(address, first, lanes).text}, ${active}`;
    const call = (name: string, last: string) =>
      `if (RARELY(${name}${bytes}(${start}, ${last}))) return ${Status.wildAccess};`;
    if (access.kind === 'store') {
      return call('scatter', `(vu${8 * ELEMENT_BYTES[data.element]})${registers.slice(data, first, lanes).text}`);
    }
    const loaded = `AT(${lanes.typeOf(data.element)}, frame, ${GATHERED})`;
    return [call('gather', `memory + frame + ${GATHERED}`), `${registers.name(access.target, first)} = ${loaded};`];
  });
}
