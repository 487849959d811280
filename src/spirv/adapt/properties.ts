/**
 * The images of a linked SYCL program are made to be loaded one at a time. Each has its own numbers for specialization
 * constants, and its own copy of what several need. This writes their properties into them, and makes them fit to link.
 */
import { Editor, type Instruction } from '../editor.js';
import { encodeInteger } from '../encode.js';
import { Decoration, LinkageType, Op } from '../generated/enums.js';
import { noteText } from '../notes.js';
import { invalidModule, readString } from '../read.js';
import { widthOf } from '../types.js';
import { validate } from '../validate/index.js';
import type { DeviceGlobals } from './device-globals.js';

/** One scalar of a specialization constant. */
export interface SpecScalar {
  symbol: string;
  id: number;
  offset: number;
  /** The bytes of its default, where the program has them. */
  value: Uint8Array | undefined;
}

/** What a linked program says of one of its images. */
export interface SyclProperties {
  specScalars: SpecScalar[];
  deviceGlobals: DeviceGlobals;
  /** By kernel: how many parameters the source gave it, and the places of those that were dropped. */
  parameters: Map<string, { count: number; dropped: number[] }>;
}

export class ImageJoiner {
  /** What each call of `add` was given. */
  readonly added: [bytes: Uint8Array, properties: SyclProperties][] = [];
  readonly #kernels = new Set<string>();
  #copies = 0;
  readonly #symbols = new Set<string>();
  /** By a constant's symbol and a scalar's offset in it. */
  readonly #specIds = new Map<string, number>();

  /** Takes each valid module of the program in turn. */
  add(bytes: Uint8Array, properties: SyclProperties): Uint8Array {
    this.added.push([bytes, properties]);
    const declarations = validate(bytes);
    const { module } = declarations;
    const editor = new Editor(module.binary);
    const changes = new Map<Instruction, Instruction | undefined>();

    // A driver knows a kernel by the name of its function, so a second copy must lose that.
    for (const id of module.functions.keys()) {
      if (this.#kernels.has(module.name(id) ?? '')) editor.rename(id, `copy.${this.#copies++}`);
    }
    const repeated = new Set<number>();
    for (const entryPoint of module.inPreamble(Op.EntryPoint)) {
      const [func, name] = [entryPoint.operands[1], readString(entryPoint.operands, 2)];
      const { count, dropped = [] } = properties.parameters.get(name) ?? {};
      if (this.#kernels.has(name)) {
        repeated.add(func);
        changes.set(entryPoint, undefined);
      } else if (dropped.length > 0) {
        const kept = module.functions.get(func)!.parameters.length;
        if (kept + dropped.length !== count)
          throw invalidModule(`"${name}" has other parameters than its program says`);
        editor.announce(Op.String, editor.bound++, noteText(['dropped', name, dropped]));
      }
      this.#kernels.add(name);
    }
    for (const mode of module.inPreamble(Op.ExecutionMode, Op.ExecutionModeId)) {
      if (repeated.has(mode.operands[0])) changes.set(mode, undefined);
    }

    // An image keeps its copy of a function to itself, and shares the first copy of a variable.
    for (const each of [
      ...module.variables,
      ...Array.from(module.functions.values(), ({ definition }) => definition),
    ]) {
      const linkage = module.linkage(each.result);
      if (!linkage || linkage.kind === 'import') continue;
      if (this.#symbols.has(linkage.name)) {
        editor.unlink(each.result);
        if (each.opcode === Op.Variable) {
          editor.link(each.result, linkage.name, LinkageType.Import);
          changes.set(each, { ...each, operands: each.operands.slice(0, 1) });
        }
      }
      this.#symbols.add(linkage.name);
    }

    const scalars = new Map(properties.specScalars.map((scalar) => [scalar.id, scalar]));
    for (const scalar of properties.specScalars) this.#specId(scalar);
    for (const decoration of module.inPreamble(Op.Decorate)) {
      const [target, kind, id] = decoration.operands;
      const scalar = kind === Decoration.SpecId && scalars.get(id);
      if (!scalar) continue;
      changes.set(decoration, { ...decoration, operands: [target, kind, this.#specId(scalar)] });
      editor.rename(target, scalar.symbol);
      const [constant, type] = [module.definition(target), declarations.typeOf(target)];
      if (scalar.value?.length === type.size) changes.set(constant, withDefault(constant, scalar.value, widthOf(type)));
    }
    return editor.encode(
      module.binary.instructions.flatMap((each) => (changes.has(each) ? (changes.get(each) ?? []) : each)),
    );
  }

  #specId({ symbol, offset }: SpecScalar): number {
    const key = `${offset} ${symbol}`;
    if (!this.#specIds.has(key)) this.#specIds.set(key, this.#specIds.size);
    return this.#specIds.get(key)!;
  }
}

function withDefault(constant: Instruction, value: Uint8Array, width: number): Instruction {
  const bits = Buffer.concat([value], 8).readBigUInt64LE();
  if (constant.opcode === Op.SpecConstant) return { ...constant, operands: encodeInteger(bits, width) };
  return { ...constant, opcode: bits ? Op.SpecConstantTrue : Op.SpecConstantFalse };
}
