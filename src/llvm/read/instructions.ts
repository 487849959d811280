/** Reads operands and instructions. A constant expression is an instruction whose operands are in parentheses. */
import { unsupported } from '../errors.js';
import type { Instruction, Operand, Parameter } from '../module.js';
import { lanesOf, type Type, VOID } from '../types.js';
import { bytesOfString } from './scanner.js';
import { startsType, TypeReader } from './types.js';

const wordSet = (text: string) => new Set(text.split(/\s+/));

const BINARY = wordSet('add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem icmp fcmp');
const CASTS = wordSet(`trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr bitcast
  addrspacecast`);
/** These have a list of operands, each with its type. */
const PLAIN = wordSet(`fneg freeze select extractelement insertelement shufflevector extractvalue insertvalue store
  cmpxchg atomicrmw`);
const ZEROS = wordSet('null undef poison zeroinitializer false');

const isExpression = (token: string) =>
  BINARY.has(token) || CASTS.has(token) || PLAIN.has(token) || token === 'getelementptr';
const isAttribute = (token: string) =>
  /^[a-z"]/.test(token) &&
  !/^(c"|true$|(splat|asm|blockaddress)$)/.test(token) &&
  !ZEROS.has(token) &&
  !isExpression(token);

type Attributes = Pick<Parameter, 'byValue' | 'alignment'> & { words: string[] };

/** A float is written as a double, in decimal or as its bits. A half is always its own bits. */
function bitsOfFloat(token: string, bits: number): bigint | undefined {
  if (bits === 16) return /^0xH[\dA-F]{4}$/.test(token) ? BigInt(`0x${token.slice(3)}`) : undefined;
  const view = new DataView(new ArrayBuffer(8));
  if (/^0x[\dA-F]{1,16}$/.test(token)) view.setBigUint64(0, BigInt(token));
  else if (/^-?\d+\.\d*(e[-+]\d+)?$/.test(token)) view.setFloat64(0, Number(token));
  else return undefined;
  const [double, value] = [view.getBigUint64(0), view.getFloat64(0)];
  if (bits === 64) return double;
  // A conversion would not keep the sign and payload of a NaN.
  if (Number.isNaN(value)) return ((double >> 63n) << 31n) | ((double >> 29n) & 0x7fffffffn);
  view.setFloat32(0, value);
  return BigInt(view.getUint32(0));
}

export class InstructionReader extends TypeReader {
  /** The functions and variables that have been named since this was last replaced. */
  uses = new Set<string>();

  /** Takes keywords and attributes, with their arguments, for as long as `isOne` knows them. */
  attributes(isOne = isAttribute): Attributes {
    const attributes: Attributes = { words: [] };
    while (isOne(this.token)) {
      const word = this.take();
      attributes.words.push(word);
      if (word === 'align') attributes.alignment = this.count();
      else if (word === 'cc' || (word[0] === '"' && this.accept('='))) this.take();
      else if (this.accept('(')) {
        if (word === 'byval') attributes.byValue = this.type();
        this.skipParentheses();
      }
    }
    return attributes;
  }

  /** Those that come before a type. */
  keywords(): string[] {
    return this.attributes((token) => /^[a-z"]/.test(token) && !startsType(token)).words;
  }

  operand(): Operand {
    const type = this.type();
    const { alignment } = this.attributes();
    return alignment ? { ...this.value(type), alignment } : this.value(type);
  }

  value(type: Type): Operand {
    const { token } = this;
    if (token[0] === '%') return { type, kind: 'local', name: this.name('%') };
    if (token[0] === '@') {
      const name = this.name('@');
      this.uses.add(name);
      return { type, kind: 'global', name };
    }
    if (token === 'asm') throw unsupported('inline assembly');
    if (token === 'blockaddress') throw unsupported('the address of a label');
    const constant = this.nested(() => this.#constant(type));
    if (!constant) throw this.unexpected('a value');
    return constant;
  }

  /** Gives undefined for one that only describes the source. */
  instruction(): Instruction | undefined {
    const result = this.token[0] === '%' ? this.name('%') : undefined;
    if (result !== undefined) this.expect('=');
    if (/^(must|no)?tail$/.test(this.token)) this.take();
    const op = this.take();
    const instruction = op[0] === '#' ? undefined : this.#operation(op);
    const location = /!dbg (!\d+)/.exec(this.restOfLine())?.[1];
    return instruction && Object.assign(instruction, { result, location });
  }

  #constant(type: Type): Operand | undefined {
    const { token } = this;
    const taken = (operand: Operand) => {
      this.take();
      return operand;
    };
    if (ZEROS.has(token)) return taken({ type, kind: 'zero' });
    if (token.startsWith('c"')) return taken({ type, kind: 'string', bytes: bytesOfString(token) });
    if (type.kind === 'int' && /^(true|-?\d{1,400})$/.test(token)) {
      return taken({ type, kind: 'number', bits: BigInt.asUintN(type.bits, token === 'true' ? 1n : BigInt(token)) });
    }
    const bits = type.kind === 'float' ? bitsOfFloat(token, type.bits) : undefined;
    if (bits !== undefined) return taken({ type, kind: 'number', bits });
    if (isExpression(token)) return { type, kind: 'expression', instruction: this.#expression(this.take()) };
    const members = this.#members(type);
    return members && { type, kind: 'composite', members };
  }

  #members(type: Type): Operand[] | undefined {
    const member = () => this.operand();
    if (this.accept('[')) return this.list(']', member);
    if (this.accept('{')) return this.list('}', member);
    if (this.accept('splat')) {
      this.expect('(');
      const lanes = Array(lanesOf(type)).fill(member());
      this.expect(')');
      return lanes;
    }
    if (!this.accept('<')) return undefined;
    if (!this.accept('{')) return this.list('>', member);
    const members = this.list('}', member);
    this.expect('>');
    return members;
  }

  #expression(op: string): Instruction {
    const instruction = this.#start(op, []);
    while (/^[a-z]/.test(this.token)) instruction.words.push(this.take());
    this.expect('(');
    if (op === 'getelementptr') {
      instruction.type = this.type();
      this.expect(',');
    }
    do instruction.operands.push(this.operand());
    while (this.accept(','));
    if (this.accept('to')) instruction.type = this.type();
    this.expect(')');
    return instruction;
  }

  #start(op: string, words: string[]): Instruction {
    return { op, type: VOID, operands: [], words, labels: [], indexes: [] };
  }

  #label(): string {
    this.expect('label');
    return this.name('%');
  }

  #operation(op: string): Instruction | undefined {
    if (op === 'unreachable') return this.#start(op, []);
    if (op === 'fence') return this.#tail(this.#start(op, []));
    const instruction = this.#start(op, this.keywords());
    const { operands, labels } = instruction;
    if (op === 'call') return this.#call(instruction);
    if (op === 'phi') return this.#phi(instruction);
    if (op === 'ret') {
      const type = this.type();
      if (type !== VOID) operands.push(this.value(type));
    } else if (op === 'br' || op === 'switch') {
      if (this.token !== 'label') operands.push(this.operand());
      else labels.push(this.#label());
      while (this.accept(',') && this.token === 'label') labels.push(this.#label());
      if (op === 'switch') this.#cases(instruction);
    } else if (op === 'load' || op === 'alloca' || op === 'getelementptr') {
      instruction.type = this.type();
      this.#tail(instruction);
    } else if (BINARY.has(op)) {
      operands.push(this.operand());
      this.expect(',');
      operands.push(this.value(operands[0].type));
    } else if (CASTS.has(op)) {
      operands.push(this.operand());
      this.expect('to');
      instruction.type = this.type();
    } else if (PLAIN.has(op)) {
      operands.push(this.operand());
      this.#tail(instruction);
    } else throw unsupported(`LLVM's instruction ${JSON.stringify(op.slice(0, 60))}`);
    return instruction;
  }

  /** What may follow the first operand: more operands, indexes, orders and an alignment. */
  #tail(instruction: Instruction): Instruction {
    for (;;) {
      const { words } = this.attributes((token) => /^[a-z]/.test(token) && this.continuesLine);
      instruction.words.push(...words);
      if (!this.accept(',') || this.token[0] === '!') return instruction;
      if (this.accept('align')) instruction.alignment = this.count();
      else if (/^\d/.test(this.token)) instruction.indexes.push(this.count());
      else if (startsType(this.token)) instruction.operands.push(this.operand());
    }
  }

  #cases({ operands, labels }: Instruction): void {
    this.expect('[');
    while (!this.accept(']')) {
      operands.push(this.operand());
      this.expect(',');
      labels.push(this.#label());
    }
  }

  #phi(instruction: Instruction): Instruction {
    instruction.type = this.type();
    while (this.accept('[')) {
      instruction.operands.push(this.value(instruction.type));
      this.expect(',');
      instruction.labels.push(this.name('%'));
      this.expect(']');
      this.accept(',');
    }
    return instruction;
  }

  /** The callee is the first operand. */
  #call(instruction: Instruction): Instruction | undefined {
    instruction.type = this.type();
    if (/^@llvm\.(dbg|experimental\.noalias)\./.test(this.token)) return undefined;
    const callee = this.value(VOID);
    this.expect('(');
    instruction.operands = [callee, ...this.list(')', () => this.operand())];
    return instruction;
  }
}
