import { alignUp } from '../../core/numbers.js';
import type { Instruction } from '../../ir/ir.js';
import { ELEMENT_BYTES, type Operand, type Place, placeAt, variable } from '../lanes/code.js';
import { CALL_SLOT_BYTES, REACH_BYTES } from '../lanes/frame.js';
import type { Forms } from './forms.js';
import { CONTEXT_HEADER_BYTES } from './item-loop.js';
import { elementOf, isExact, type Shape, VARYING } from './shape.js';

const CACHE_LINE_BYTES = 64;

/**
 * Lays out the context in which a vector keeps its values across barriers, and lowers `save` and `restore`. A value with
 * a stride takes one scalar, and a bool takes one word of bits. Lanes that have exited are saved with the rest.
 */
export class Contexts {
  /** Filled by the divergence analysis of all regions, before any is lowered. */
  readonly slotShapes = new Map<number, Shape>();
  private readonly offsets = new Map<number, number>();
  private end = CONTEXT_HEADER_BYTES;
  private alignment = CONTEXT_HEADER_BYTES;

  get bytes(): number {
    return alignUp(this.end, this.alignment);
  }

  /** A slot at a position in the call area. Its number is negative, so that it is none of those that cross a barrier. */
  addCallSlot(position: number, shape?: Shape): number {
    const slot = -1 - this.offsets.size;
    this.offsets.set(slot, position * CALL_SLOT_BYTES);
    if (shape) this.slotShapes.set(slot, shape);
    return slot;
  }

  save(instruction: Instruction, forms: Forms): void {
    const [, value] = instruction.operands;
    let stored: Operand;
    if (value.type === 'bool') stored = forms.bits(value);
    else stored = this.isScalar(instruction) ? forms.base(value) : forms.vector(value);
    forms.writer.store(this.placeOf(instruction, forms, stored), stored);
  }

  restore(instruction: Instruction, forms: Forms): void {
    const { writer } = forms;
    const scalar = this.isScalar(instruction);
    const isBool = instruction.type === 'bool';
    const loaded = isBool ? variable('i32', false) : variable(elementOf(instruction.type, forms.shapes), !scalar);
    writer.load(loaded, this.placeOf(instruction, forms, loaded));
    if (scalar) forms.define(instruction, { base: isBool ? writer.op('ne', loaded, 0) : loaded });
    else forms.define(instruction, { vector: isBool ? writer.expand(loaded) : loaded });
  }

  private isScalar({ attributes }: Instruction): boolean {
    return isExact(this.slotShapes.get(attributes.slot!) ?? VARYING);
  }

  private placeOf({ attributes, operands }: Instruction, forms: Forms, { element, vector }: Operand): Place {
    const slot = attributes.slot!;
    if (!this.offsets.has(slot)) {
      const bytes = ELEMENT_BYTES[element] * (vector ? forms.writer.width : 1);
      const alignment = Math.min(bytes, CACHE_LINE_BYTES);
      this.offsets.set(slot, alignUp(this.end, alignment));
      this.end = this.offsets.get(slot)! + bytes;
      this.alignment = Math.max(this.alignment, alignment);
    }
    const offset = this.offsets.get(slot)!;
    const near = offset % REACH_BYTES;
    const context = forms.base(operands[0]);
    const address = near === offset ? context : forms.writer.op('add', context, offset - near);
    return placeAt(address, near, element);
  }
}
