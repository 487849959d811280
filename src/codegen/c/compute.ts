import { type Compute, ELEMENT_BYTES, type Literal, type Operand } from '../lanes/code.js';
import { computeBytes } from './bytes.js';
import { plainElement, type Registers } from './registers.js';
import { scalarExpression } from './scalars.js';
import { type Lanes, NEEDS_WIDE_LANES } from './vectors.js';

function laneNumber(operand: Operand): number {
  return Number((operand as Literal).value);
}

/** Where the instruction set fuses, the vectoriser has chosen what to fuse and the compiler is told not to. */
const opaque = ({ narrow }: Registers, text: string): string => (narrow.set.fuses ? text : `OPAQUE(${text})`);

/**
 * A strict add hides its operands from earlier multiplies. That also keeps gcc from putting off the adds of a long sum, and
 * spilling its terms meanwhile.
 */
function strictOperand({ op, precision }: Compute, operand: Operand, text: string): string {
  return precision === 'strict' && (op === 'fadd' || op === 'fsub') && operand.kind !== 'literal'
    ? `OPAQUE(${text})`
    : text;
}

/** A strict multiply hides its result from later adds. */
function strictResult(registers: Registers, { op, precision }: Compute, text: string): string {
  return precision === 'strict' && (op === 'fmul' || op === 'fdiv') ? opaque(registers, text) : text;
}

function scalarResult(registers: Registers, statement: Compute): string {
  const { op, name, target, operands } = statement;
  const [source] = operands;
  if (op === 'extract') return registers.lane(source, laneNumber(operands[1]));
  if (op === 'bits') {
    const bitsFrom = (first: number) =>
      `${registers.bits(registers.slice(source, first, registers.narrow))} << ${first}`;
    return registers.firstLanes(source).map(bitsFrom).join(' | ');
  }
  const texts = operands.map((operand) => strictOperand(statement, operand, registers.scalar(operand)));
  return strictResult(registers, statement, scalarExpression(name ?? op, source.element, target.element, texts));
}

function applyToLanes(registers: Registers, statement: Compute, first: number, lanes: Lanes): string {
  const { op, name, target, operands } = statement;
  const slices = operands.map((operand) => {
    const slice = registers.slice(operand, first, lanes);
    return { ...slice, text: strictOperand(statement, operand, slice.text) };
  });
  return strictResult(registers, statement, lanes.apply(name ?? op, plainElement(target), ...slices).text);
}

/** Of two registers of 64-bit lanes, in one shuffle. */
function lowWords(registers: Registers, source: Operand, first: number): string {
  const { narrow, wide } = registers;
  const halves = [first, first + wide.count].map((half) => narrow.as('i32', registers.slice(source, half, wide)).text);
  const words = Array.from({ length: narrow.count }, (_, lane) => 2 * lane);
  return `SHUFFLE(vu32, ${halves.join(', ')}, ${words.join(', ')})`;
}

/** The register of the result that starts at a lane. */
function vectorResult(registers: Registers, statement: Compute, first: number): string {
  const { op, target, operands } = statement;
  const lanes = registers.lanesOf(target);
  if (op === 'splat') {
    const scalar = registers.scalar(operands[0]);
    return (target.element === 'bool' ? registers.spread(scalar, lanes) : lanes.splat(target.element, scalar)).text;
  }
  if (op === 'expand') {
    const mask = `(${registers.scalar(operands[0])} >> ${first})`;
    if (lanes.set.maskRegisters) return lanes.as('bool', mask).text;
    const laneBits = lanes.list(lanes.wide ? 'i64' : 'i32', (lane) => `${2 ** lane}`);
    return lanes.as('bool', `(${laneBits.text} & ${mask}) != 0`).text;
  }
  if (op === 'insert') return registers.slice(operands[0], first, lanes).text;
  if (op === 'trunc') return lowWords(registers, operands[0], first);

  const wide = NEEDS_WIDE_LANES.has(op) || operands.some(({ element }) => ELEMENT_BYTES[element] === 8);
  if (lanes.wide || !wide) return applyToLanes(registers, statement, first, lanes);
  const halves = [first, first + registers.wide.count].map((half) =>
    applyToLanes(registers, statement, half, registers.wide),
  );
  const join = target.element === 'bool' ? 'JOIN_MASKS(low, high)' : `JOIN(${lanes.typeOf(target.element)}, low, high)`;
  return `({ ${registers.wide.typeOf(target.element)} low = ${halves[0]}, high = ${halves[1]}; ${join}; })`;
}

export function emitCompute(registers: Registers, statement: Compute): string[] {
  const { op, target, operands } = statement;
  if (target.element === 'i8' || operands[0].element === 'i8') return computeBytes(registers, statement);
  if (!target.vector) return [`${registers.name(target)} = ${scalarResult(registers, statement)};`];
  const assign = (first: number) => `${registers.name(target, first)} = ${vectorResult(registers, statement, first)};`;
  const lines = registers.firstLanes(target).map(assign);
  if (op === 'insert')
    lines.push(`${registers.lane(target, laneNumber(operands[1]))} = ${registers.scalar(operands[2])};`);
  return lines;
}
