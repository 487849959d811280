/** Lanes of one byte, with AVX-512. All of a vector's lanes lie in one register, of 16 or 32 bytes. */
import type { Compute, Load, Operand, Store } from '../lanes/code.js';
import type { Registers } from './registers.js';
import { OPERATORS } from './scalars.js';

function textOf(registers: Registers, operand: Operand): string {
  if (operand.kind === 'variable') return registers.name(operand);
  return operand.vector ? splat(registers, `${operand.value}`) : registers.scalar(operand);
}

function splat({ bytesType }: Registers, scalar: string): string {
  return `((u8)${scalar} - (${bytesType}){ 0 })`;
}

const lanesOf = ({ width }: Registers): number[] => Array.from({ length: width }, (_, lane) => lane);

function inOrder(registers: Registers, bytes: string, stride: number): string {
  if (stride > 0) return bytes;
  return `SHUFFLE(${registers.bytesType}, ${bytes}, ${bytes}, ${lanesOf(registers).toReversed().join(', ')})`;
}

function placeOf(registers: Registers, { address, offset, stride }: Load | Store): string {
  const lowest = offset + Math.min(0, stride * (registers.width - 1));
  return `AT(${registers.bytesType}, ${registers.scalar(address)}, ${lowest})`;
}

export function loadBytes(registers: Registers, load: Load): string {
  return `${registers.name(load.target)} = ${inOrder(registers, placeOf(registers, load), load.stride)};`;
}

export function storeBytes(registers: Registers, store: Store): string {
  const [place, value] = [placeOf(registers, store), inOrder(registers, textOf(registers, store.value), store.stride)];
  if (!store.mask) return `${place} = ${value};`;
  const code = registers.narrow.set.assembly['store bytes'];
  return `__asm__("${code}" : "+m"(${place}) : "v"(${value}), "Yk"(${registers.scalar(store.mask)}));`;
}

/** Between bytes and i32, a register of those at a time. */
function resize(registers: Registers, { op, target, operands: [source] }: Compute): string[] {
  const wide = op === 'zext' ? target : source;
  const parts = `union { ${registers.bytesType} whole; vu8 parts[2]; } bytes`;
  const convert = (first: number, part: number): string => {
    if (op === 'zext') return `${registers.name(target, first)} = __builtin_convertvector(bytes.parts[${part}], vu32);`;
    return `bytes.parts[${part}] = __builtin_convertvector(${registers.slice(source, first, registers.narrow).text}, vu8);`;
  };
  const steps = registers.firstLanes(wide).map(convert);
  if (op === 'zext') return [`{ ${parts} = { ${textOf(registers, source)} };`, ...steps, '}'];
  return [`{ ${parts};`, ...steps, `${registers.name(target)} = bytes.whole; }`];
}

/** For an operation that takes or gives bytes. */
export function computeBytes(registers: Registers, statement: Compute): string[] {
  const { op, target, operands } = statement;
  if (op === 'zext' || op === 'trunc') return resize(registers, statement);
  const result = registers.name(target);
  const [a, b, c] = operands.map((operand) => textOf(registers, operand));
  if (op === 'copy') return [`${result} = ${a};`];
  if (op === 'splat') return [`${result} = ${splat(registers, a)};`];
  if (OPERATORS[op]) return [`${result} = ${a} ${OPERATORS[op]} ${b};`];
  const { assembly } = registers.narrow.set;
  if (op !== 'select') {
    const output = target.vector ? 'v' : 'k';
    return [`__asm__("${assembly[`${op} i8`]}" : "=${output}"(${result}) : "v"(${a}), "v"(${b}));`];
  }
  if (operands[0].element === 'bool') return [`${result} = ${a} ? ${b} : ${c};`];
  return [`__asm__("${assembly['select 1']}" : "=v"(${result}) : "Yk"(${a}), "v"(${b}), "v"(${c}));`];
}
