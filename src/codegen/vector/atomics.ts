import type { Instruction, Value } from '../../ir/ir.js';
import { type Atomic, ELEMENT_BYTES, type Element, literal, type Operand, placeAt, variable } from '../lanes/code.js';
import type { Writer } from '../lanes/writer.js';
import type { Accesses } from './accesses.js';
import type { Forms } from './forms.js';
import { elementOf, isUniform } from './shape.js';

const NATIVE: ReadonlySet<string> = new Set(['load', 'add', 'sub', 'and', 'or', 'xor', 'exchange', 'compareExchange']);

/** Lowers one atomic instruction. Lanes take their turns in order. */
export class AtomicLowering {
  private readonly forms: Forms;
  private readonly accesses: Accesses;
  private readonly writer: Writer;
  private readonly instruction: Instruction;
  private readonly mask: Operand;
  private readonly element: Element;
  private readonly pointer: Value;
  private readonly values: Value[];

  constructor(forms: Forms, accesses: Accesses, instruction: Instruction, mask: Operand) {
    this.forms = forms;
    this.accesses = accesses;
    this.writer = forms.writer;
    this.instruction = instruction;
    this.mask = mask;
    this.element = elementOf(instruction.type, forms.shapes);
    [this.pointer, ...this.values] = instruction.operands;
  }

  lower(): void {
    let results: Operand;
    if (isUniform(this.forms.shapeOf(this.pointer))) results = this.atOnePlace();
    else results = this.isShared ? this.laneByLane() : this.unrolled();
    this.forms.define(this.instruction, { vector: results });
  }

  /** One thread runs a whole group, so only memory that other groups can see needs atomic instructions. */
  private get isShared(): boolean {
    return !['local*', 'private*'].includes(this.pointer.type) && this.instruction.attributes.scope !== 'subgroup';
  }

  private get operation() {
    return this.instruction.attributes.atomic ?? 'compareExchange';
  }

  /** All lanes update one place, so their updates are chained and made as one. */
  private atOnePlace(): Operand {
    const { writer, mask } = this;
    const operands = this.lanes().map((lane) => this.values.map((value) => this.forms.lane(value, lane)));
    const results = variable(this.element, true);
    this.update(this.forms.base(this.pointer), (first) => {
      let current = first;
      const seen = operands.map((ofLane, lane) => {
        const old = current;
        current = this.combine(old, ofLane);
        if (mask !== writer.allLanes) {
          current = writer.op('select', writer.op('ne', writer.op('and', mask, 2 ** lane), 0), current, old);
        }
        return old;
      });
      writer.assign(results, writer.assemble(seen));
      return current;
    });
    return results;
  }

  private unrolled(): Operand {
    const addresses = this.accesses.addressesOrSink(this.pointer, 0, this.mask);
    const seen = this.lanes().map((lane) => {
      const operands = this.values.map((value) => this.forms.lane(value, lane));
      return this.update(this.writer.extract(addresses, lane), (old) => this.combine(old, operands));
    });
    return this.writer.assemble(seen);
  }

  private laneByLane(): Operand {
    const { writer, accesses, element } = this;
    const results = writer.copy(literal(element, 0, true));
    const left = writer.copy(this.mask);
    writer.repeat(() => {
      const lane = writer.op('ctz', left);
      const address = accesses.laneAt(this.pointer, lane);
      const operands = this.values.map((value) => accesses.laneAt(value, lane));
      const native = NATIVE.has(this.operation) && (element === 'i32' || element === 'i64');
      const old = native
        ? this.atomic(this.operation as Atomic['op'], address, this.operation === 'load' ? [] : operands)
        : this.update(address, (value) => this.combine(value, operands));
      const bit = writer.op('shl', 1, lane);
      writer.assign(results, writer.op('select', writer.expand(bit), writer.splat(old), results));
      writer.assign(left, writer.op('xor', left, bit));
      return writer.op('ne', left, 0);
    });
    return results;
  }

  /** Replaces the value at an address by a function of it, and gives the value that was replaced. */
  private update(address: Operand, change: (old: Operand) => Operand): Operand {
    const { writer, element } = this;
    const old = variable(element, false);
    if (!this.isShared) {
      const place = placeAt(address, 0, element);
      writer.store(place, change(writer.load(old, place)));
      return old;
    }
    const asElement = (value: Operand, to: Element) =>
      value.element === to ? value : writer.convert('bitcast', to, value);
    writer.repeat((leave) => {
      const oldBits = this.atomic('load', address, []);
      const newBits = asElement(change(writer.assign(old, asElement(oldBits, element))), oldBits.element);
      // A minimum that changes nothing, say, need not take the cache line from the other threads.
      writer.when(writer.op('eq', newBits, oldBits), () => writer.goto(leave));
      return writer.op('ne', this.atomic('compareExchange', address, [oldBits, newBits]), oldBits);
    });
    return old;
  }

  private combine(old: Operand, [first, second]: Operand[]): Operand {
    const { writer, operation } = this;
    if (operation === 'load') return old;
    if (operation === 'store' || operation === 'exchange') return first;
    if (operation === 'compareExchange') return writer.op('select', writer.op('eq', old, first), second, old);
    return writer.op(operation, old, first);
  }

  private atomic(op: Atomic['op'], address: Operand, operands: Operand[]): Operand {
    const target = variable(ELEMENT_BYTES[this.element] === 8 ? 'i64' : 'i32', false);
    this.writer.add({ kind: 'atomic', target, op, address, operands });
    return target;
  }

  private lanes(): number[] {
    return Array.from({ length: this.writer.width }, (_, lane) => lane);
  }
}
