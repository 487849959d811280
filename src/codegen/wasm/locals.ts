import { ELEMENT_BYTES, type LaneFunction, type Loop, literal, type Operand, type Variable } from '../lanes/code.js';
import { findLifetimes } from '../lanes/walk.js';
import { type Assembler, scalarTypeOf, type ValueType } from './binary.js';

/** A vector is held in pieces of 128 bits, each with this many lanes. */
export function lanesPerPiece({ element }: Operand): number {
  return 16 / ELEMENT_BYTES[element];
}

/**
 * Gives variables their locals, reusing those that are free: the engine limits how many there are, and its compile time
 * grows with locals times blocks.
 */
export class Locals {
  /** Of the locals after the parameter, which is the frame. */
  readonly types: ValueType[] = [];
  readonly width: number;
  readonly code: Assembler;
  private readonly indices = new Map<Variable, number[]>();
  private readonly staleAtLoop = new Map<Loop, Set<number>>();

  constructor(func: LaneFunction, width: number, code: Assembler) {
    this.width = width;
    this.code = code;
    this.indices.set(func.frame, [0]);
    const lifetimes = [...findLifetimes(func)];
    const byStart = lifetimes.toSorted(([, a], [, b]) => a.first - b.first);
    const byEnd = lifetimes.toSorted(([, a], [, b]) => a.last - b.last);
    const free: Record<ValueType, number[]> = { i32: [], i64: [], f32: [], f64: [], v128: [] };
    const typeOf = (variable: Variable): ValueType => (variable.vector ? 'v128' : scalarTypeOf(variable.element));
    let ended = 0;
    for (const [variable, { first, loop, skippable }] of byStart) {
      for (; byEnd[ended][1].last < first; ended++) {
        const [dead] = byEnd[ended];
        free[typeOf(dead)].push(...this.indices.get(dead)!);
      }
      const type = typeOf(variable);
      const indices = Array.from({ length: this.piecesOf(variable) }, () => free[type].pop() ?? this.types.push(type));
      this.indices.set(variable, indices);
      if (!loop || !skippable) continue;
      const stale = this.staleAtLoop.get(loop) ?? new Set();
      for (const index of indices) stale.add(index);
      this.staleAtLoop.set(loop, stale);
    }
  }

  piecesOf(operand: Operand): number {
    return operand.vector ? this.width / lanesPerPiece(operand) : 1;
  }

  push(operand: Operand, piece = 0): void {
    if (operand.kind === 'variable') this.code.op('local.get', this.indices.get(operand)![operand.vector ? piece : 0]);
    else if (operand.vector) this.code.vectorConstant(operand, piece * lanesPerPiece(operand));
    else this.code.constant(operand);
  }

  /** Pushes one lane as a scalar. A scalar operand stands for all its lanes. */
  pushLane(operand: Operand, lane: number): void {
    const count = lanesPerPiece(operand);
    this.push(operand, Math.floor(lane / count));
    if (operand.vector) this.code.op(`${shapeOf(operand)}.extract_lane`, lane % count);
  }

  pop(target: Variable, piece = 0): void {
    this.code.op('local.set', this.indices.get(target)![piece]);
  }

  /** Sets each piece of a vector to what `push` leaves on the stack. */
  setPieces(target: Variable, push: (piece: number, firstLane: number) => void): void {
    for (let piece = 0; piece < this.piecesOf(target); piece++) {
      push(piece, piece * lanesPerPiece(target));
      this.pop(target, piece);
    }
  }

  /**
   * Where a jump can skip an assignment, the engine thinks that the value of the last iteration is still wanted, and ties
   * up a register for it. Clearing such locals at the loop's start tells it otherwise, and compiles to nothing.
   */
  clearStale(loop: Loop): void {
    for (const index of this.staleAtLoop.get(loop) ?? []) {
      const type = this.types[index - 1];
      this.push(type === 'v128' ? literal('i32', 0, true) : literal(type, 0));
      this.code.op('local.set', index);
    }
  }
}

/** The SIMD shape's name, such as `f32x4`. */
export function shapeOf(operand: Operand): string {
  return `${scalarTypeOf(operand.element)}x${lanesPerPiece(operand)}`;
}
