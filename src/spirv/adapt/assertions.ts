/**
 * Makes a failed `assert` fill in a fault record, as a TypeScript kernel's failed check does. Each function that can
 * reach one gets the record as a last parameter, up to the kernels, whose launches supply it.
 */
import { FAULT_FUNCTION, FaultRecord } from '../../core/signature.js';
import type { Address } from '../constants.js';
import { Term } from '../device-library/term.js';
import { type Instruction, instructionOf } from '../editor.js';
import { BuiltIn, FunctionControl, LinkageType, MemorySemantics, Op, Scope, StorageClass } from '../generated/enums.js';
import { checkLimit } from '../limits.js';
import { Edges } from '../memory-use.js';
import type { SpirvFunction } from '../module.js';
import { opcodeName } from '../names.js';
import { ASSERTION_FIELDS, MOST_ASSERTION_TEXTS, type Note, noteText } from '../notes.js';
import { readString } from '../read.js';
import { textAt, traceAddresses } from '../strings.js';
import { BOOL, INT32, numberType, pointerType, type SpirvType, VOID, vectorType } from '../types.js';
import { validate } from '../validate/index.js';
import { unsupported } from '../validate/support.js';
import { EditedCall, TypedEditor } from './edited-call.js';

/**
 * The places of the condition, the file, the line and the function among each one's parameters. The last is what
 * libstdc++ calls. A linked program has Intel's bodies for them.
 */
const REPORTERS = new Map([
  ['__assert_fail', [0, 1, 2, 3]],
  ['__devicelib_assert_fail', [0, 1, 2, 3]],
  ['_ZSt21__glibcxx_assert_failPKciS0_S0_', [3, 0, 1, 2]],
]);
const SYNCHRONISES = /barrier|group(?!id|size|s)/i;
const MOST_TEXT_LENGTH = 1000;
const MOST_STEPS_TO_TRACE = 1024;

const INT64 = numberType('int', 64);
const RECORD = pointerType(StorageClass.CrossWorkgroup, numberType('int', 8));

/** One module's part in a program's call graph, where a function has the same number in all that name it. */
class Unit {
  readonly editor: TypedEditor;
  readonly reporters = new Map<number, number[]>();
  readonly nodes = new Map<number, number>();

  constructor(bytes: Uint8Array, nodeOf: (symbol?: string) => number) {
    this.editor = new TypedEditor(validate(bytes));
    const { module } = this.editor.source;
    for (const [id, { definition, parameters }] of module.functions) {
      const places = REPORTERS.get(module.name(id) ?? '') ?? [];
      const kinds = places.map((place) => this.editor.source.type(parameters[place]?.type).kind);
      const isReporter = kinds.join() === 'pointer,pointer,int,pointer';
      if (isReporter && this.editor.source.type(definition.type).kind === 'void') this.reporters.set(id, places);
      this.nodes.set(id, nodeOf(module.linkage(id)?.name));
    }
  }
}

interface Reach {
  /** The functions that need the record. */
  asserting: Set<number>;
  /** Those that run in a kernel whose work-items wait for one another, so that none may leave early. */
  waiting: Set<number>;
}

function findReach(units: readonly Unit[]): Reach {
  const [callers, callees, asserting, waiting] = [new Edges(), new Edges(), new Set<number>(), new Set<number>()];
  for (const { editor, reporters, nodes } of units) {
    const { module } = editor.source;
    for (const [id, { blocks }] of module.functions) {
      const node = nodes.get(id)!;
      if (blocks.length === 0 && SYNCHRONISES.test(module.name(id) ?? '')) waiting.add(node);
      for (const { opcode, operands } of reporters.has(id) ? [] : blocks.flatMap(({ instructions }) => instructions)) {
        if (opcode !== Op.MemoryBarrier && SYNCHRONISES.test(opcodeName(opcode))) waiting.add(node);
        if (opcode !== Op.FunctionCall) continue;
        if (reporters.has(operands[0])) asserting.add(node);
        callers.add(nodes.get(operands[0])!, node);
        callees.add(node, nodes.get(operands[0])!);
      }
    }
  }
  callers.spread(asserting);
  callers.spread(waiting);
  callees.spread(waiting);
  return { asserting, waiting };
}

class Rewriter {
  readonly #unit: Unit;
  readonly #editor: TypedEditor;
  readonly #reach: Reach;
  /** The number of each text. The images of a program share them. */
  readonly #texts: Map<string, number>;
  readonly #numbers = new Map<string, number>();
  readonly #call: EditedCall;
  readonly #faultFunction: number;

  constructor(unit: Unit, reach: Reach, texts: Map<string, number>) {
    this.#unit = unit;
    this.#editor = unit.editor;
    this.#reach = reach;
    this.#texts = texts;
    this.#call = new EditedCall(unit.editor, 'assert', [], VOID);
    this.#faultFunction = unit.editor.bound++;
  }

  /** `index` tells this image's function for faults from those of the others. */
  rewrite(index: number): Instruction[] {
    const { module } = this.#editor.source;
    const { instructions } = module.binary;
    const has = (wanted: number, holds = (_: number) => true) =>
      instructions.some(({ opcode, operands }) => opcode === wanted && holds(operands[0]));
    if (has(Op.FunctionPointerCallINTEL) && has(Op.ConstantFunctionPointerINTEL, (func) => this.#asserts(func))) {
      throw unsupported('has an assert in a function that is called through a pointer', 'Compile it with -DNDEBUG.');
    }
    const starts = instructions.flatMap(({ opcode }, at) => (opcode === Op.Function ? at : []));
    const [functions, last]: Instruction[][][] = [[], []];
    for (const [at, start] of starts.entries()) {
      const func = module.functions.get(instructions[start].result)!;
      const code = instructions.slice(start, starts[at + 1]);
      if (this.#unit.reporters.has(func.definition.result)) last.push(this.#emptied(func, code));
      else functions.push(this.#asserts(func.definition.result) ? this.#withRecord(func, code) : code);
    }
    return [instructions.slice(0, starts[0]), ...functions, ...last, this.#defineFault(index)].flat();
  }

  notes(): Note[] {
    const entryPoints = this.#editor.source.module.inPreamble(Op.EntryPoint);
    const names = entryPoints.flatMap(({ operands }) => (this.#asserts(operands[1]) ? readString(operands, 2) : []));
    const texts = names.length > 0 ? [...this.#texts.keys()] : [];
    return [...names.map((name): Note => ['asserts', name]), ...texts.map((text): Note => ['text', text])];
  }

  #asserts(func: number): boolean {
    return this.#reach.asserting.has(this.#unit.nodes.get(func)!);
  }

  /** Nothing calls it any more, but debugging records may name it. */
  #emptied({ definition, parameters }: SpirvFunction, code: Instruction[]): Instruction[] {
    const editor = this.#editor;
    const head: Instruction[] = [definition, ...parameters];
    editor.unlink(definition.result);
    for (const each of code) if (each.result && !head.includes(each)) editor.forget(each.result);
    return [...head, editor.label(), instructionOf(Op.Return), instructionOf(Op.FunctionEnd)];
  }

  #parameter(type: SpirvType): Instruction {
    const editor = this.#editor;
    const typeId = editor.typeId(type);
    return { opcode: Op.FunctionParameter, type: typeId, result: editor.typed(editor.bound++, type), operands: [] };
  }

  #withRecord({ definition, parameters, blocks }: SpirvFunction, code: Instruction[]): Instruction[] {
    const editor = this.#editor;
    const record = this.#parameter(RECORD);
    const signature = editor.declare(
      Op.TypeFunction,
      0,
      definition.type,
      ...parameters.map(({ type }) => type),
      record.type,
    );
    const mayLeave = !this.#reach.waiting.has(this.#unit.nodes.get(definition.result)!);
    const deadEnds = new Set(
      blocks.flatMap((block) => (block.instructions.at(-1)!.opcode === Op.Unreachable ? block.label : [])),
    );
    // By the label of a block that was split, that of its last part, which its successors' phis must name.
    const lastParts = new Map<number, number>();
    let label = 0;
    const rewritten = code.flatMap((instruction): Instruction[] => {
      const { opcode, result, operands } = instruction;
      const isLastOfHead = instruction === (parameters.at(-1) ?? definition);
      const head = instruction === definition ? { ...definition, operands: [operands[0], signature] } : instruction;
      if (isLastOfHead || head !== instruction) return isLastOfHead ? [head, record] : [head];
      if (opcode === Op.Label) label = result;
      if (opcode !== Op.FunctionCall) return [instruction];
      if (this.#asserts(operands[0])) return [{ ...instruction, operands: [...operands, record.result] }];
      if (!this.#unit.reporters.has(operands[0])) return [instruction];
      const report = this.#report(instruction, record.result);
      if (!mayLeave && !deadEnds.has(label)) return report;
      const leave = this.#leave(definition.type);
      lastParts.set(label, leave.at(-1)!.result);
      return [...report, ...leave];
    });
    const renamed = (id: number) => lastParts.get(id) ?? id;
    return rewritten.map((each) => (each.opcode === Op.Phi ? { ...each, operands: each.operands.map(renamed) } : each));
  }

  #report(instruction: Instruction, record: number): Instruction[] {
    const call = this.#call;
    const [callee, ...args] = instruction.operands;
    const [condition, file, line, func] = this.#unit.reporters.get(callee)!.map((place) => new Term(call, args[place]));
    const fields = { condition: this.#numberOf(condition), file: this.#numberOf(file), func: this.#numberOf(func) };
    const detail = Object.entries(fields).reduce(
      (bits, [field, number]) => bits.or(number.shl(ASSERTION_FIELDS[field as keyof typeof fields])),
      line.convert(INT64).shl(ASSERTION_FIELDS.line),
    );
    checkLimit('idBound', this.#editor.bound);
    const operands = [this.#faultFunction, record, call.word(1), detail.id];
    return [...this.#editor.preparation.splice(0), { ...instruction, operands }];
  }

  /** The number of the text that a pointer holds as the kernel runs. */
  #numberOf(pointer: Term): Term {
    const call = this.#call;
    const addresses = traceAddresses(this.#editor.source, pointer.id, MOST_STEPS_TO_TRACE) ?? [];
    const constant = (value: number) => new Term(call, call.splat(INT64, value));
    if (addresses.length <= 1) return constant(addresses[0] ? this.#numberAt(addresses[0]) : 0);
    const actual = pointer.op(Op.ConvertPtrToU, [], INT64);
    return addresses.reduce((number, address) => {
      const start = new Term(call, address.variable).op(Op.ConvertPtrToU, [], INT64);
      return number.unless(start.add(Number(address.offset)).eq(actual), this.#numberAt(address));
    }, constant(0));
  }

  #numberAt(address: Address): number {
    const key = `${address.variable} ${address.offset}`;
    if (!this.#numbers.has(key)) {
      const texts = this.#texts;
      const text = textAt(this.#editor.source, address)?.slice(0, MOST_TEXT_LENGTH) ?? '';
      if (!texts.has(text) && texts.size < MOST_ASSERTION_TEXTS) texts.set(text, texts.size + 1);
      this.#numbers.set(key, texts.get(text) ?? 0);
    }
    return this.#numbers.get(key)!;
  }

  /** For a driver, which unlike Offlane's compiler does not end a work-item at a fault. What follows stays reachable. */
  #leave(resultType: number): Instruction[] {
    const editor = this.#editor;
    const [end, rest] = [editor.label(), editor.label()];
    const isVoid = editor.source.type(resultType).kind === 'void';
    const exit = isVoid
      ? instructionOf(Op.Return)
      : instructionOf(Op.ReturnValue, editor.declare(Op.Undef, resultType));
    const always = editor.declare(Op.ConstantTrue, editor.typeId(BOOL));
    return [instructionOf(Op.BranchConditional, always, end.result, rest.result), end, exit, rest];
  }

  #defineFault(index: number): Instruction[] {
    const [editor, call, result] = [this.#editor, this.#call, this.#faultFunction];
    const parameters = [RECORD, INT32, INT64].map((type) => this.#parameter(type));
    const [record, site, detail] = parameters.map((parameter) => new Term(call, parameter.result));
    const [start, first, end] = [editor.label(), editor.label(), editor.label()];
    const order = [Scope.Device, MemorySemantics.Relaxed, MemorySemantics.Relaxed].map((word) => site.like(word));
    const claim = record.bitcast(pointerType(RECORD.storage, INT32));
    const isFirst = claim.op(Op.AtomicCompareExchange, [...order, site, site.like(0)], INT32).eq(0);
    const claiming = [
      ...editor.preparation.splice(0),
      instructionOf(Op.BranchConditional, isFirst.id, first.result, end.result),
    ];
    record.store(detail, FaultRecord.detail / 8);
    const ids = call.readBuiltin(BuiltIn.GlobalInvocationId, vectorType(INT64, 3));
    for (const axis of [0, 1, 2]) {
      record.store(
        new Term(call, call.perform(Op.CompositeExtract, INT64, ids, axis)),
        FaultRecord.globalId / 8 + axis,
      );
    }
    const filling = [...editor.preparation.splice(0), instructionOf(Op.Branch, end.result)];
    const type = editor.typeId(VOID);
    const signature = editor.declare(Op.TypeFunction, 0, type, ...parameters.map((parameter) => parameter.type));
    editor.link(result, `${FAULT_FUNCTION}assert.${index}`, LinkageType.Export);
    const definition = { opcode: Op.Function, type, result, operands: [FunctionControl.None, signature] };
    const body = [start, ...claiming, first, ...filling, end, instructionOf(Op.Return)];
    return [definition, ...parameters, ...body, instructionOf(Op.FunctionEnd)];
  }
}

/** Takes the valid modules of one program. Those that reach no assertion come back as they are. */
export function recordAssertions(modules: readonly Uint8Array[]): readonly Uint8Array[] {
  const mentions = (bytes: Uint8Array) =>
    Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).includes('_assert_fail');
  if (!modules.some(mentions)) return modules;
  const symbols = new Map<string | number, number>();
  const nodeOf = (symbol: string | number = symbols.size) =>
    symbols.get(symbol) ?? symbols.set(symbol, symbols.size).size - 1;
  const units = modules.map((bytes) => new Unit(bytes, nodeOf));
  const reach = findReach(units);
  const texts = new Map<string, number>();
  const rewrites = units.map((unit, index) => {
    if (![...unit.nodes.values()].some((node) => reach.asserting.has(node))) return undefined;
    const rewriter = new Rewriter(unit, reach, texts);
    return { rewriter, instructions: rewriter.rewrite(index) };
  });
  return rewrites.map((rewrite, index) => {
    if (!rewrite) return modules[index];
    const { editor } = units[index];
    for (const note of rewrite.rewriter.notes()) editor.announce(Op.String, editor.bound++, noteText(note));
    return editor.encode(rewrite.instructions);
  });
}
