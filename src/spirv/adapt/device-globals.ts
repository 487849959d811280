/**
 * SYCL's `device_global` variables. Most hold only a pointer, for which SYCL's run-time library allocates memory. Here
 * that memory becomes a variable of the module. Nothing has been validated yet, since icpx marks these variables with a
 * provisional extension that Khronos's grammar lacks.
 */
import { Editor, type Instruction } from '../editor.js';
import { encodeInteger } from '../encode.js';
import { Capability, Decoration, LinkageType, Op, StorageClass } from '../generated/enums.js';
import { endOfString, HEADER_WORDS, readBinary, readString } from '../read.js';
import { markDerivedComposites } from '../repair.js';

/** The symbol of the memory behind a `device_global` is this and then its own. */
export const VALUE_PREFIX = '__offlane_value_';

const PROVISIONAL = { capability: 6146, hostAccess: 6147, initMode: 6148, inRegisterMap: 6149 };
const CAPABILITIES = [PROVISIONAL.capability, Capability.GlobalVariableHostAccessINTEL];
const HOST_ACCESS = [PROVISIONAL.hostAccess, Decoration.HostAccessINTEL];
const DECORATIONS = [...HOST_ACCESS, PROVISIONAL.initMode, PROVISIONAL.inRegisterMap];
const EXTENSION = /^SPV_INTEL_global_variable_(decorations|host_access)$/;
/** That of the widest vector that SYCL has. */
const VALUE_ALIGNMENT = 128;

/** What a linked program says of a variable, by the name in its decoration. */
export type DeviceGlobals = ReadonlyMap<string, { bytes: number; isInImage: boolean }>;

/** Capabilities come first in a module, and take two words each. */
function hasDeviceGlobals(bytes: Uint8Array): boolean {
  const words = new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
  for (let at = HEADER_WORDS; words[at] === ((2 << 16) | Op.Capability); at += 2) {
    if (CAPABILITIES.includes(words[at + 1])) return true;
  }
  return false;
}

function isMark({ opcode, operands }: Instruction): boolean {
  if (opcode === Op.Capability) return CAPABILITIES.includes(operands[0]);
  if (opcode === Op.Extension) return EXTENSION.test(stringAt(operands, 0) ?? '');
  return opcode === Op.Decorate && DECORATIONS.includes(operands[1]);
}

function stringAt(operands: readonly number[], start: number): string | undefined {
  return endOfString(operands, start) < 0 ? undefined : readString(operands, start);
}

/** By the id that they name, the strings of the instructions that `start` gives the place of one in. */
function stringsOf(instructions: readonly Instruction[], start: (each: Instruction) => number | false) {
  const strings = new Map<number, string | undefined>();
  for (const each of instructions)
    if (start(each)) strings.set(each.operands[0], stringAt(each.operands, start(each) || 0));
  return strings;
}

class Rewriter {
  readonly editor: Editor;
  readonly #known: DeviceGlobals;
  /** The variables that several images may define. */
  readonly #inline: Set<number>;
  readonly #names: Map<number, string | undefined>;
  readonly #hostNames: Map<number, string | undefined>;
  readonly #symbols: Map<number, string | undefined>;

  constructor(editor: Editor, instructions: readonly Instruction[], known: DeviceGlobals) {
    const decorates = ({ opcode, operands }: Instruction, kinds: number[]) =>
      opcode === Op.Decorate && kinds.includes(operands[1]);
    this.editor = editor;
    this.#known = known;
    const linkages = instructions.filter((each) => decorates(each, [Decoration.LinkageAttributes]));
    this.#inline = new Set(
      linkages.flatMap(({ operands }) => (operands.at(-1) === LinkageType.LinkOnceODR ? operands[0] : [])),
    );
    this.#names = stringsOf(instructions, ({ opcode }) => opcode === Op.Name && 1);
    this.#hostNames = stringsOf(instructions, (each) => decorates(each, HOST_ACCESS) && 3);
    this.#symbols = stringsOf(instructions, (each) => decorates(each, [Decoration.LinkageAttributes]) && 2);
  }

  rewrite(variable: Instruction): Instruction[] {
    const { editor } = this;
    const { opcode, result, operands } = variable;
    const hostName = opcode === Op.Variable ? this.#hostNames.get(result) : undefined;
    if (hostName === undefined || operands.length < 2) return [variable];
    const symbol = this.#symbols.get(result) ?? hostName;
    const classes = this.#classesOf(variable);
    const [pointer, valueType] = classes.at(-1)!.operands.map((id) => editor.definition(id));
    const known = this.#known.get(hostName);
    const holdsPointer = classes.at(-1)!.opcode === Op.TypeStruct && pointer?.opcode === Op.TypePointer;
    if (!holdsPointer || (known?.isInImage ?? !valueType)) {
      if (!this.#symbols.has(result)) editor.link(result, symbol, LinkageType.Export);
      return [variable];
    }

    const given = classes.reduce((outer, _, depth) => (depth ? this.#member(outer, 0) : outer), operands[1]);
    const type = valueType?.result ?? this.#bytes(known!.bytes);
    const initial = (valueType && this.#member(given, 1)) || editor.prepare(Op.ConstantNull, type);
    const valuePointer = editor.prepare(Op.TypePointer, 0, StorageClass.CrossWorkgroup, type);
    const value = editor.prepare(Op.Variable, valuePointer, StorageClass.CrossWorkgroup, initial);
    editor.link(value, VALUE_PREFIX + symbol, this.#inline.has(result) ? LinkageType.LinkOnceODR : LinkageType.Export);
    editor.decorate(value, Decoration.Alignment, VALUE_ALIGNMENT);
    const initialiser = classes.reduceRight(
      (first, { result: struct, operands: [, ...others] }) =>
        editor.prepare(
          Op.SpecConstantComposite,
          struct,
          first,
          others.map((other) => editor.prepare(Op.ConstantNull, other)),
        ),
      editor.prepare(Op.SpecConstantOp, pointer.result, Op.Bitcast, value),
    );
    return [...editor.preparation.splice(0), { ...variable, operands: [operands[0], initialiser] }];
  }

  /** The variable's type, and the base class within it where the compiler has kept that apart. */
  #classesOf({ type }: Instruction): Instruction[] {
    const outer = this.editor.definition(this.editor.definition(type).operands[1]);
    const inner = this.editor.definition(outer.operands[0]);
    const isBase = outer.opcode === Op.TypeStruct && this.#names.get(inner.result)?.includes('device_global_base');
    return isBase ? [outer, inner] : [outer];
  }

  /** 0 for a member of a constant that is null. */
  #member(constant: number, index: number): number {
    const { opcode, operands } = this.editor.definition(constant);
    return opcode === Op.ConstantComposite || opcode === Op.SpecConstantComposite ? (operands[index] ?? 0) : 0;
  }

  /** Older compilers keep no initial value beside the pointer, so only its size is known. */
  #bytes(count: number): number {
    const { editor } = this;
    editor.capabilities.add(Capability.Int8);
    const [byte, word] = [8, 32].map((bits) => editor.declareFirst(Op.TypeInt, bits, 0));
    return editor.prepare(Op.TypeArray, 0, byte, editor.prepare(Op.Constant, word, encodeInteger(BigInt(count), 32)));
  }
}

/** Takes a module in little-endian order, and gives the same bytes if it has no such variables. */
export function placeDeviceGlobals(bytes: Uint8Array, known: DeviceGlobals = new Map()): Uint8Array {
  if (!hasDeviceGlobals(bytes)) return bytes;
  const binary = readBinary(bytes);
  const rewriter = new Rewriter(new Editor(binary), binary.instructions, known);
  const instructions = binary.instructions.flatMap((each) => (isMark(each) ? [] : rewriter.rewrite(each)));
  return rewriter.editor.encode(markDerivedComposites(instructions));
}
