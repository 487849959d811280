import { splitPointer } from '../../ir/analysis/accesses.js';
import type { Instruction, Value } from '../../ir/ir.js';
import { bytesOf } from '../../ir/types.js';
import { ELEMENT_BYTES, literal, type Operand, type Place, placeAt, type Variable, variable } from '../lanes/code.js';
import { Frame, REACH_BYTES } from '../lanes/frame.js';
import type { Writer } from '../lanes/writer.js';
import type { Forms } from './forms.js';
import { elementOf, isExact, isUniform } from './shape.js';
import { findTable } from './tables.js';

/** Splits a small constant off an address, for the machine's addressing mode to add. */
function splitOffset(pointer: Value): { address: Value; offset: number } {
  const { base, displacement } = splitPointer(pointer);
  if (displacement >= 0n && displacement <= REACH_BYTES) return { address: base, offset: Number(displacement) };
  return { address: (pointer as Instruction).operands[0], offset: 0 };
}

/** What a machine does cheaply, beside moving whole vectors. */
export interface MemoryFeatures {
  /** Whether some lanes of a consecutive vector can be stored about as cheaply as all. */
  maskedStores: boolean;
  /** Whether it has vectors of `i8`. */
  byteLanes: boolean;
  /** The largest table of 32-bit or smaller elements that it would rather load whole than gather from. */
  mostTableBytes: number;
  /** Whether it would rather have short code: all lanes that are not consecutive then go to one routine, with their mask. */
  callsToScatter?: boolean;
}

/** What a load that walks along small elements has fetched and not yet used. */
interface Walk {
  words: Variable;
  bytesLeft: Variable;
}

/** Lowers loads, stores and exchanges between lanes. Each method takes the mask of active lanes, which is never empty. */
export class Accesses {
  private readonly forms: Forms;
  private readonly writer: Writer;
  private readonly frame: Variable;
  private readonly features: MemoryFeatures;
  private readonly walks = new Map<Instruction, Walk>();

  constructor(forms: Forms, frame: Variable, features: MemoryFeatures) {
    this.forms = forms;
    this.writer = forms.writer;
    this.frame = frame;
    this.features = features;
  }

  /** Just before the loop in which `findWalks` found the load. */
  startWalk(load: Instruction): void {
    const { writer } = this;
    this.walks.set(load, { words: writer.copy(literal('i32', 0, true)), bytesLeft: writer.copy(literal('i32', 0)) });
  }

  load(instruction: Instruction, mask: Operand): void {
    const { forms, writer } = this;
    const { address, offset } = splitOffset(instruction.operands[0]);
    const bytes = bytesOf(instruction.type);
    const target = variable(elementOf(instruction.type, forms.shapes), true);
    const { volatile } = instruction.attributes;
    if (isUniform(forms.shapeOf(instruction))) {
      // Loading into all lanes at once is cheaper than a splat. Whichever form goes unused is dropped later.
      const place: Place = { address: forms.base(address), offset, stride: 0, bytes };
      const base = writer.load(variable(target.element, false), place, { volatile });
      const once = bytes < 4 || volatile;
      forms.define(instruction, { base, vector: once ? undefined : writer.load(target, place) });
      return;
    }
    const walk = this.walks.get(instruction);
    if (!walk) this.loadLanes(instruction, target, bytes, mask);
    forms.define(instruction, { vector: walk ? this.walkOn(instruction, walk, mask) : target });
  }

  /** A word may reach past the elements that are wanted, into memory that is always mapped. */
  private walkOn(load: Instruction, { words, bytesLeft }: Walk, mask: Operand): Operand {
    const { writer } = this;
    const bytes = bytesOf(load.type);
    const fetch = (): void => {
      this.loadLanes(load, words, ELEMENT_BYTES.i32, mask);
      writer.assign(bytesLeft, literal('i32', ELEMENT_BYTES.i32));
    };
    writer.when(writer.op('eq', bytesLeft, 0), fetch);
    const element = writer.op('and', words, 2 ** (8 * bytes) - 1);
    writer.assign(words, writer.op('lshr', words, literal('i32', 8 * bytes)));
    writer.assign(bytesLeft, writer.op('sub', bytesLeft, bytes));
    return element;
  }

  /** Lanes with a stride are all loaded, active or not: they lie near an active one, and so in mapped memory. */
  private loadLanes(
    { operands, attributes: { volatile } }: Instruction,
    target: Variable,
    bytes: number,
    mask: Operand,
  ): void {
    const { forms, writer } = this;
    const { address, offset } = splitOffset(operands[0]);
    const stride = this.nearStride(address, bytes);
    const gather = (): void => {
      const place = this.scatteredPlace(address, offset, bytes, mask);
      writer.load(target, place, { volatile, mask: mask === writer.allLanes ? undefined : mask });
    };
    const { mostTableBytes } = this.features;
    const mayLookUp = mostTableBytes > 0 && stride === undefined && bytes <= 4 && !volatile;
    const table = mayLookUp && findTable(forms.shapes, address, bytes);
    if (table && table.tableBytes <= mostTableBytes) {
      const place: Place = { address: forms.base(table.start), offset, stride: 0, bytes };
      const places = forms.vector(table.index);
      const indices = places.element === 'i64' ? writer.convert('trunc', 'i32', places) : places;
      writer.load(target, place, { table: { indices, bytes: table.tableBytes } });
    } else if (stride === undefined) {
      gather();
    } else {
      const strided = () => writer.load(target, { address: forms.base(address), offset, stride, bytes }, { volatile });
      writer.usually(forms.guards(address), strided, forms.slowly(gather));
    }
  }

  store({ operands: [pointer, value], attributes }: Instruction, mask: Operand): void {
    const { forms, writer } = this;
    const { address, offset } = splitOffset(pointer);
    const bytes = bytesOf(value.type);
    if (isUniform(forms.shapeOf(address))) {
      // Any lane may win such a race. The first does, so that a failed check names the lowest work-item.
      const winner = this.laneAt(value, writer.op('ctz', mask));
      writer.store({ address: forms.base(address), offset, stride: 0, bytes }, winner);
      return;
    }
    const { callsToScatter } = this.features;
    const lanes = forms.vector(value);
    const scatter = (): void => {
      writer.store(this.scatteredPlace(address, offset, bytes, mask), lanes, callsToScatter ? mask : undefined);
    };
    const stride = this.nearStride(address, bytes);
    if (!stride) {
      scatter();
      return;
    }
    const place: Place = { address: forms.base(address), offset, stride, bytes };
    const partial = mask !== writer.allLanes;
    const masked = partial && this.features.maskedStores && stride === bytes;
    const conditions = [...forms.guards(address)];
    if (partial && !masked && attributes.interleaved && stride === bytes && conditions.length === 0) {
      const old = writer.load(variable(lanes.element, true), place);
      writer.store(place, writer.op('select', writer.expand(mask), lanes, old));
      return;
    }
    if (partial && !masked) conditions.push(writer.op('eq', mask, writer.allLanes));
    writer.usually(conditions, () => writer.store(place, lanes, masked ? mask : undefined), forms.slowly(scatter));
  }

  shuffle(instruction: Instruction): void {
    const { forms, writer } = this;
    const [value, source] = instruction.operands;
    if (isUniform(forms.shapeOf(value))) {
      forms.define(instruction, { base: forms.base(value) });
    } else if (isUniform(forms.shapeOf(source))) {
      forms.define(instruction, { base: this.laneAt(value, writer.op('and', forms.base(source), writer.width - 1)) });
    } else {
      const lanes = writer.op('and', forms.vector(source), writer.width - 1);
      forms.define(instruction, { vector: this.pick(forms.vector(value), lanes) });
    }
  }

  /** The lane of a value that a scalar chooses at run time. */
  laneAt(value: Value, lane: Operand): Operand {
    const { forms, writer } = this;
    const shape = forms.shapeOf(value);
    if (isUniform(shape)) return forms.base(value);
    if (!isExact(shape)) return this.pick(forms.vector(value), lane);
    const base = forms.base(value);
    const steps = base.element === 'i64' ? writer.convert('zext', 'i64', lane) : lane;
    return writer.op('add', base, writer.op('mul', steps, shape.stride!));
  }

  /** The address of each active lane. The others get one where, after the offset, an access does no harm. */
  addressesOrSink(address: Value, offset: number, mask: Operand): Operand {
    const { writer } = this;
    const addresses = this.forms.vector(address);
    if (mask === writer.allLanes) return addresses;
    const near = writer.op('add', this.frame, Frame.sink - offset);
    const sink = writer.splat(addresses.element === 'i64' ? writer.convert('zext', 'i64', near) : near);
    return writer.op('select', writer.expand(mask), addresses, sink);
  }

  /** Indexes a vector by a lane, or by a vector of lanes, through memory. */
  private pick(vector: Operand, lanes: Operand): Operand {
    const { writer } = this;
    if (vector.element === 'bool') {
      const numbers = writer.op('select', vector, literal('i32', 1, true), 0);
      return writer.op('ne', this.pick(numbers, lanes), 0);
    }
    writer.store(placeAt(this.frame, Frame.spill, vector.element), vector);
    const start = lanes.vector ? writer.splat(this.frame) : this.frame;
    const address = writer.op('add', start, writer.op('mul', lanes, ELEMENT_BYTES[vector.element]));
    return writer.load(variable(vector.element, lanes.vector), placeAt(address, Frame.spill, vector.element));
  }

  private scatteredPlace(address: Value, offset: number, bytes: number, mask: Operand): Place {
    const safe = this.features.callsToScatter ? this.writer.allLanes : mask;
    return { address: this.addressesOrSink(address, offset, safe), offset, stride: 0, bytes };
  }

  private nearStride(address: Value, bytes: number): number | undefined {
    const { stride } = this.forms.shapeOf(address);
    if (this.features.callsToScatter && Number(stride) !== bytes) return undefined;
    return Math.abs(Number(stride)) * this.writer.width <= REACH_BYTES ? Number(stride) : undefined;
  }
}
