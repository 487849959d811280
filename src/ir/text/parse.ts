/**
 * Reads the IR's text form. Each line holds one thing, and `//` starts a comment.
 *
 *     global @table: constant* size=8 alignment=4 bytes="0100000002000000"
 *     kernel @fill(%out: global*, %n: i32 [0, 100]) {
 *       jump loop(0)
 *     loop(%i: i32):
 *       %wide: i64 = sext %i
 *       %place: global* = offset %out, %wide
 *       store %place, i8(7) {alignment=1}
 *       %next: i32 = add %i, 1 {noSignedWrap}
 *       %more: bool = slt %next, %n
 *       branch %more, loop(%next), done
 *     done:
 *       return
 *     }
 *
 * A number needs its type, as in `i8(7)`, only where nothing else determines it. `func @f(%x: f32): f32` is a function
 * that is no kernel, and a call is `%y: f32 = call %x {callee=@f}`.
 */
import type { KernelParameter } from '../../core/parameters.js';
import {
  type Block,
  Constant,
  type EntryPoint,
  Func,
  Global,
  Instruction,
  type Module,
  type Terminator,
  type Value,
} from '../ir.js';
import { OPERATIONS, type Operation } from '../operations.js';
import { bytesOf, isFloat, isPointer, isType, type PointerType, type Type } from '../types.js';
import { impliedType } from './implied-type.js';

const TOKEN = /\/\/.*|@?"(?:[^"\\]|\\.)*"|[%@]?[\w.+-]+\*?|\S/g;
const TERMINATORS: readonly string[] = ['jump', 'branch', 'return', 'exit'];

function unquote(token: string): string {
  return token.startsWith('"') ? JSON.parse(token) : token;
}

class Line {
  private readonly tokens: string[];
  private readonly text: string;

  constructor(text: string) {
    this.text = text;
    this.tokens = (text.match(TOKEN) ?? []).filter((token) => !token.startsWith('//'));
  }

  fail(problem: string): never {
    throw new Error(`${problem} in "${this.text.trim()}"`);
  }

  peek(): string | undefined {
    return this.tokens[0];
  }

  get isLabel(): boolean {
    return this.tokens.at(-1) === ':';
  }

  next(): string {
    return this.tokens.shift() ?? this.fail('unexpected end');
  }

  accept(token: string): boolean {
    if (this.peek() !== token) return false;
    this.next();
    return true;
  }

  expect(token: string): this {
    return this.accept(token) ? this : this.fail(`expected ${token}`);
  }

  type(): Type {
    const token = this.next();
    return isType(token) ? token : this.fail(`unknown type ${token}`);
  }

  /** Reads items, with or without commas, up to `end`. It leaves `end` unread. */
  listUntil<T>(end: string, item: () => T): T[] {
    const items: T[] = [];
    while (this.peek() !== undefined && this.peek() !== end) {
      items.push(item());
      this.accept(',');
    }
    return items;
  }

  /** Reads a list in brackets, if one is next. */
  list<T>(open: string, close: string, item: () => T): T[] {
    if (!this.accept(open)) return [];
    const items = this.listUntil(close, item);
    this.expect(close);
    return items;
  }
}

/** An operand as written. It is looked up once every name is known. */
interface Reference {
  text: string;
  type?: Type;
}

function readReference(line: Line): Reference {
  const text = line.next();
  if (text === 'true' || text === 'false') return { text: text === 'true' ? '1' : '0', type: 'bool' };
  return isType(text) ? { text: line.list('(', ')', () => line.next())[0], type: text } : { text };
}

function plainEntryPoint(func: Func): EntryPoint {
  const parameters = func.parameters.map(({ type }): KernelParameter => {
    const size = Math.max(bytesOf(type), 1);
    if (isPointer(type)) return { kind: type === 'local*' ? 'local' : 'pointer', size, alignment: size };
    return { kind: 'value', size, alignment: size, scalar: isFloat(type) ? 'float' : 'int' };
  });
  return { parameters, sources: parameters.map((_, parameter) => ({ parameter, offset: 0 })) };
}

class Parser {
  readonly module: Module = { functions: [], globals: [] };
  /** Steps that wait until the whole text has been read, since a name may be used before its definition. */
  private readonly deferred: (() => void)[] = [];

  constructor(text: string) {
    const lines = text.split('\n').map((line) => new Line(line));
    let body: Body | undefined;
    for (const line of lines.filter((candidate) => candidate.peek() !== undefined)) {
      if (line.accept('}')) body = undefined;
      else if (body) this.statement(line, body);
      else if (line.accept('global')) this.global(line);
      else body = this.header(line);
    }
    for (const step of this.deferred) step();
  }

  private symbol<T extends Func | Global>(line: Line, among: T[], token: string): T {
    return among.find(({ name }) => name === unquote(token.slice(1))) ?? line.fail(`unknown name ${token}`);
  }

  private global(line: Line): void {
    const name = unquote(line.next().slice(1));
    const type = line.expect(':').type() as PointerType;
    const setting = (key: string) => line.expect(key).expect('=').next();
    const global = new Global(name, type, Number(setting('size')), Number(setting('alignment')));
    global.exported = line.accept('exported');
    if (line.peek() === 'bytes') global.initialiser = Uint8Array.from(Buffer.from(unquote(setting('bytes')), 'hex'));
    while (line.accept('address')) {
      const [offset, token, addend] = line.list('(', ')', () => line.next());
      this.deferred.push(() => {
        const target = this.symbol(line, this.module.globals, token);
        global.relocations.push({ offset: Number(offset), target, addend: Number(addend) });
      });
    }
    this.module.globals.push(global);
  }

  private header(line: Line): Body | undefined {
    const isKernel = line.accept('kernel');
    if (!isKernel) line.expect('func');
    const func = new Func(unquote(line.next().slice(1)));
    this.module.functions.push(func);
    const body: Body = { func, block: func.addBlock(), values: new Map(), labels: new Map() };
    this.parameters(line, body);
    if (line.accept(':')) func.result = line.type();
    if (isKernel) func.entryPoint = plainEntryPoint(func);
    if (line.accept('{')) return body;
    func.blocks = [];
    return undefined;
  }

  private parameters(line: Line, { block, values }: Body): void {
    line.list('(', ')', () => {
      const name = line.next();
      const parameter = block.addParameter(line.expect(':').type());
      const [least, greatest] = line.list('[', ']', () => BigInt(line.next()));
      if (least !== undefined) parameter.range = [least, greatest];
      values.set(name, parameter);
    });
  }

  private statement(line: Line, body: Body): void {
    if (line.isLabel) {
      body.block = body.func.addBlock();
      body.labels.set(line.next(), body.block);
      this.parameters(line, body);
    } else if (TERMINATORS.includes(line.peek()!)) {
      this.terminator(line, body);
    } else {
      this.instruction(line, body);
    }
  }

  private named(line: Line, body: Body, { text }: Reference): Value | undefined {
    if (text.startsWith('@')) return this.symbol(line, this.module.globals, text);
    return text.startsWith('%') ? (body.values.get(text) ?? line.fail(`unknown value ${text}`)) : undefined;
  }

  private value(line: Line, body: Body, reference: Reference, implied: Type | undefined): Value {
    const named = this.named(line, body, reference);
    if (named) return named;
    const { text, type = implied ?? line.fail(`${text} needs a type`) } = reference;
    return new Constant(type, isFloat(type) ? Number(text) : BigInt(text));
  }

  private terminator(line: Line, body: Body): void {
    const kind = line.next() as Terminator['kind'];
    const operand = kind === 'branch' || (kind === 'return' && line.peek()) ? readReference(line) : undefined;
    line.accept(',');
    const edges = line.listUntil('', () => ({
      label: line.next(),
      args: line.list('(', ')', () => readReference(line)),
    }));
    const { block } = body;
    this.deferred.push(() => {
      block.terminator = {
        kind,
        operands: operand ? [this.value(line, body, operand, body.func.result)] : [],
        edges: edges.map(({ label, args }) => {
          const target = body.labels.get(label) ?? line.fail(`unknown block ${label}`);
          return { target, args: args.map((arg, at) => this.value(line, body, arg, target.parameters[at]?.type)) };
        }),
      };
    });
  }

  private instruction(line: Line, body: Body): void {
    const name = line.peek()!.startsWith('%') ? line.next() : undefined;
    const type = name ? line.expect(':').type() : 'void';
    const op = (name ? line.expect('=') : line).next();
    if (!Object.hasOwn(OPERATIONS, op)) line.fail(`unknown operation ${op}`);
    const references = line.listUntil('{', () => readReference(line));
    const settings = line.list('{', '}', () => [line.next(), line.accept('=') ? line.next() : undefined]);
    const instruction = new Instruction(op as Operation, type, [], {}, body.block);
    body.block.instructions.push(instruction);
    if (name) body.values.set(name, instruction);
    this.deferred.push(() => {
      instruction.attributes = Object.fromEntries(settings.map(([key, text]) => [key, this.setting(line, text)]));
      const named = references.map((reference) => this.named(line, body, reference)?.type ?? reference.type);
      instruction.operands = references.map((reference, index) => {
        return this.value(line, body, reference, impliedType(instruction, index, named));
      });
    });
  }

  private setting(line: Line, text: string | undefined): Func | string | number | boolean {
    if (text === undefined) return true;
    if (text.startsWith('@')) return this.symbol(line, this.module.functions, text);
    return /^\d/.test(text) ? Number(text) : unquote(text);
  }
}

/** The function being read, and its names so far. */
interface Body {
  func: Func;
  block: Block;
  values: Map<string, Value>;
  labels: Map<string, Block>;
}

export function parseModule(text: string): Module {
  return new Parser(text).module;
}

/** The last function in the text, which may call those before it. */
export function parseFunc(text: string): Func {
  return parseModule(text).functions.at(-1)!;
}
