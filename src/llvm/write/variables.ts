/** Variables outside functions. Each is declared when it is first used. */

import { OffloadError } from '../../core/error.js';
import { Decoration, LinkageType, Op, StorageClass } from '../../spirv/generated/enums.js';
import { arrayType, pointerType, type SpirvType } from '../../spirv/types.js';
import { checkLimit, expect, unsupported } from '../errors.js';
import type { Module, Operand, Variable } from '../module.js';
import { isComposite, isScalar, layoutOf, memberOf, type Type, widthOf } from '../types.js';
import type { Output } from './output.js';
import { bytePointer, INT64, limbType, type Parts, plainStruct, times } from './parts.js';

/** One instruction holds fewer than 2^16 words. */
const MOST_WORDS_IN_A_RUN = 2 ** 15;

const SAME_ADDRESS = ['bitcast', 'addrspacecast', 'ptrtoint', 'inttoptr'];

export interface Address {
  /** Absent for an address that is only a number. */
  name?: string;
  offset: bigint;
}

const signedValue = (operand: Operand): bigint | undefined => {
  if (operand.kind === 'zero') return 0n;
  return operand.kind === 'number' && operand.type.kind === 'int'
    ? BigInt.asIntN(operand.type.bits, operand.bits)
    : undefined;
};

/** Follows the indexes of a `getelementptr`. Gives the sum of the constant steps, and the stride of each other index. */
export function stepsOf(element: Type, indexes: readonly Operand[]): { fixed: bigint; varying: [Operand, number][] } {
  const steps = { fixed: 0n, varying: [] as [Operand, number][] };
  let type: Type = { kind: 'array', element, count: 1 };
  for (const index of indexes) {
    const known = signedValue(index);
    const member = memberOf(type, type.kind === 'struct' ? Number(known) : 1);
    expect(Number.isInteger(member.offset), 'an address lies within a byte');
    if (type.kind === 'struct') steps.fixed += BigInt(member.offset);
    else if (known !== undefined) steps.fixed += known * BigInt(member.offset);
    else steps.varying.push([index, member.offset]);
    type = member.type;
  }
  return steps;
}

/** Where a constant points, if that is a fixed distance from a variable or from null. */
export function addressOf(operand: Operand): Address | undefined {
  if (operand.kind === 'global') return { name: operand.name, offset: 0n };
  if (operand.kind !== 'expression') {
    const offset = signedValue(operand);
    return offset === undefined ? undefined : { offset };
  }
  const { op, type, operands } = operand.instruction;
  const base = addressOf(operands[0]);
  if (!base || op !== 'getelementptr') return SAME_ADDRESS.includes(op) ? base : undefined;
  const { fixed, varying } = stepsOf(type, operands.slice(1));
  return varying.length > 0 ? undefined : { ...base, offset: base.offset + fixed };
}

/** CUDA's `extern __shared__`, whose size the launch gives. */
export const isDynamic = (variable: Variable): boolean => !variable.initialiser && variable.space === 3;

export const alignmentOf = ({ type, alignment }: Pick<Variable, 'type' | 'alignment'>): number =>
  alignment ?? layoutOf(type).alignment;

/** What an initialiser holds: bytes up to the last that is not zero, and addresses by where they lie. */
class Contents {
  readonly bytes: number[] = [];
  readonly addresses = new Map<number, Operand>();

  add(operand: Operand, offset: number): void {
    const { type } = operand;
    if (operand.kind === 'composite') {
      expect(isComposite(type), 'a scalar has members');
      for (const [index, member] of operand.members.entries()) this.add(member, offset + memberOf(type, index).offset);
    } else if (operand.kind === 'string') this.#put(offset, operand.bytes);
    else if (operand.kind === 'number' && isScalar(type)) {
      this.#put(
        offset,
        times(Math.ceil(widthOf(type) / 8), (at) => Number((operand.bits >> BigInt(8 * at)) & 255n)),
      );
    } else if (operand.kind !== 'zero') {
      this.#put(offset, new Uint8Array(8));
      this.addresses.set(offset, operand);
    }
  }

  #put(offset: number, bytes: ArrayLike<number>): void {
    expect(Number.isInteger(offset), 'an initial value lies within a byte');
    checkLimit('initialBytes', offset + bytes.length);
    while (this.bytes.length < offset) this.bytes.push(0);
    for (let at = 0; at < bytes.length; at++) this.bytes[offset + at] = bytes[at];
  }
}

export class Variables {
  readonly #module: Module;
  readonly #output: Output;
  readonly #parts: Parts;
  /** By storage class and name. It is 0 while the variable's initial value is being written. */
  readonly #ids = new Map<string, number>();
  #depth = 0;
  #initialBytes = 0;

  constructor(module: Module, output: Output, parts: Parts) {
    this.#module = module;
    this.#output = output;
    this.#parts = parts;
  }

  find(name: string): Variable {
    const variable = this.#module.variables.get(name);
    if (!variable)
      throw unsupported(`the address of the function ${name}, as function pointers and virtual functions do`);
    return variable;
  }

  /** Where a variable lies. One that generic pointers name lies in global memory. */
  storageOf({ space }: Variable): number {
    const storage = this.#parts.storageOf(space);
    return storage === StorageClass.Generic ? StorageClass.CrossWorkgroup : storage;
  }

  /** In another storage class than its own, it is a copy. */
  declare(variable: Variable, storage = this.storageOf(variable)): number {
    const output = this.#output;
    const key = `${storage} ${variable.name}`;
    if (this.#ids.get(key) === 0)
      throw unsupported(`a variable, ${variable.name}, whose initial value leads to its own address`);
    if (this.#ids.has(key)) return this.#ids.get(key)!;
    this.#ids.set(key, 0);
    checkLimit('nesting', ++this.#depth);
    const value = storage === StorageClass.Workgroup ? undefined : this.initialValue(variable);
    this.#depth--;
    const type = value ? output.typeOf(value) : this.#parts.room(variable.type);
    const id = output.newValue(pointerType(storage, type));
    output.sections.declareVariable(id, storage, output.typeId(type), value ? [value] : []);
    output.sections.decorate(id, Decoration.Alignment, alignmentOf(variable));
    if (storage === StorageClass.Workgroup) output.sections.add('names', Op.Name, id, variable.name);
    if (storage === StorageClass.UniformConstant) output.sections.decorate(id, Decoration.Constant);
    if (variable.isExported && value && storage === this.storageOf(variable))
      output.link(id, variable.name, LinkageType.Export);
    this.#ids.set(key, id);
    return id;
  }

  /** A constant with the variable's bytes: runs of words, and addresses between them. */
  initialValue({ name, type, initialiser }: Variable): number {
    const output = this.#output;
    if (!initialiser)
      throw new OffloadError('BUILD_FAILED', `The program uses the variable ${name}, but does not define it.`);
    const contents = new Contents();
    const { size, alignment } = layoutOf(type);
    contents.add(initialiser, 0);
    this.#initialBytes += contents.bytes.length;
    checkLimit('initialBytes', this.#initialBytes);
    expect(contents.bytes.length <= size, `the initial value of ${name} is too long`);
    if (contents.bytes.length === 0) return output.declare(Op.ConstantNull, this.#parts.room(type));

    const word = limbType(8 * ([...contents.addresses.keys()].every((at) => at % 8 === 0) ? alignment : 1));
    const pieces: number[] = [];
    let done = 0;
    for (const [offset, address] of [...contents.addresses, [size, undefined] as const]) {
      expect(offset >= done, `the initial values of ${name} overlap`);
      pieces.push(...this.#runs(contents.bytes, done, offset, word));
      if (address) pieces.push(this.#address(address));
      done = offset + 8;
    }
    if (pieces.length === 1) return pieces[0];
    const struct = plainStruct(
      pieces.map((piece) => output.typeOf(piece)),
      true,
    );
    return output.declare(
      contents.addresses.size > 0 ? Op.SpecConstantComposite : Op.ConstantComposite,
      struct,
      pieces,
    );
  }

  #runs(bytes: readonly number[], start: number, end: number, word: SpirvType): number[] {
    const output = this.#output;
    const runs: number[] = [];
    const wordAt = (at: number) =>
      times(word.size, (byte) => BigInt(bytes[at + byte] ?? 0)).reduceRight((high, low) => (high << 8n) | low);
    for (let at = start; at < end; ) {
      const isZero = at >= bytes.length;
      const count = Math.min((end - at) / word.size, isZero ? Infinity : MOST_WORDS_IN_A_RUN);
      const type = arrayType(word, BigInt(count));
      const words = times(isZero ? 0 : count, (index) => output.constant(word, wordAt(at + index * word.size)));
      runs.push(output.declare(isZero ? Op.ConstantNull : Op.ConstantComposite, type, words));
      at += type.size;
    }
    return runs;
  }

  #address(operand: Operand): number {
    const output = this.#output;
    const address = addressOf(operand);
    const { type } = operand;
    if (!address || !isScalar(type) || widthOf(type) !== 64)
      throw unsupported('an initial value that is computed from an address');
    if (address.name === undefined) return output.constant(INT64, address.offset);
    const variable = this.find(address.name);
    const derive = (opcode: number, result: SpirvType, ...operands: number[]) =>
      output.declare(Op.SpecConstantOp, result, [opcode, ...operands]);
    const bytes = bytePointer(this.storageOf(variable));
    const start = derive(Op.Bitcast, bytes, this.declare(variable));
    const pointer = address.offset
      ? derive(Op.PtrAccessChain, bytes, start, output.constant(INT64, address.offset))
      : start;
    if (type.kind !== 'pointer') return derive(Op.ConvertPtrToU, INT64, pointer);
    const isGeneric = this.#parts.storageOf(type.space) === StorageClass.Generic;
    return isGeneric ? derive(Op.PtrCastToGeneric, bytePointer(StorageClass.Generic), pointer) : pointer;
  }
}
