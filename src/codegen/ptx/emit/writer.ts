/** Lines of PTX, and the registers and literals in them. */
import { Constant, type Value } from '../../../ir/ir.js';
import type { Type } from '../../../ir/types.js';
import type { RealPool } from './real-pool.js';

export type RegisterClass = 'pred' | 'b16' | 'b32' | 'b64';

const PREFIXES: Readonly<Record<RegisterClass, string>> = { pred: '%p', b16: '%h', b32: '%r', b64: '%d' };

/** Local memory starts at address 0 on some devices, so a null local pointer is this instead. Its integer is still 0. */
export const LOCAL_NULL = -0x100000;

/** An `i8` or `i16` lies in the low bits of its register, and the others hold anything. Local addresses are 32-bit. */
export function classOf(type: Type): RegisterClass {
  if (type === 'bool') return 'pred';
  return ['i8', 'i16', 'i32', 'f32', 'local*'].includes(type) ? 'b32' : 'b64';
}

const scratch = Buffer.alloc(8);

function literal({ type, value }: Constant): string {
  if (type === 'bool') return value ? '%true' : '%false';
  if (type === 'f32') return `0f${scratch.toString('hex', 0, scratch.writeFloatBE(Number(value)))}`;
  if (type === 'f64') return `0d${scratch.toString('hex', 0, scratch.writeDoubleBE(Number(value)))}`;
  return String(type === 'local*' ? BigInt.asIntN(32, BigInt(value) + BigInt(LOCAL_NULL)) : value);
}

export class Writer {
  private readonly lines: string[] = [];
  private readonly registers = new Map<Value, string>();
  private readonly counts: Record<RegisterClass, number> = { pred: 0, b16: 0, b32: 0, b64: 0 };
  private readonly reals: RealPool;

  constructor(reals: RealPool) {
    this.reals = reals;
  }

  /** The value's register, or its literal. */
  of(value: Value): string {
    if (value instanceof Constant) return literal(value);
    let register = this.registers.get(value);
    if (register === undefined) {
      register = this.fresh(classOf(value.type));
      this.registers.set(value, register);
    }
    return register;
  }

  /** As `of`, for an operand of a sum or a product. An f64 constant may then come from the constant bank. */
  term(value: Value): string {
    const place = value instanceof Constant && value.type === 'f64' ? this.reals.placeOf(literal(value)) : undefined;
    return place ? this.compute('b64', 'ld.const.f64', place) : this.of(value);
  }

  /** For the places where PTX takes no literal. */
  inRegister(value: Value): string {
    return value instanceof Constant ? this.copy(value) : this.of(value);
  }

  /** A new register that holds the value. */
  copy(value: Value): string {
    const kind = classOf(value.type);
    return this.compute(kind, `mov.${kind}`, this.of(value));
  }

  write(opcode: string, ...operands: (string | number | bigint)[]): void {
    this.lines.push(`  ${[opcode, operands.join(', ')].join(' ').trimEnd()};`);
  }

  /** Writes an instruction whose result goes to a new register, and gives that. */
  compute(kind: RegisterClass, opcode: string, ...operands: (string | number | bigint)[]): string {
    const result = this.fresh(kind);
    this.write(opcode, result, ...operands);
    return result;
  }

  /** What `write` declares is not seen outside. */
  scope(write: () => void): void {
    this.lines.push('  {');
    write();
    this.lines.push('  }');
  }

  label(name: string): void {
    this.lines.push(`${name}:`);
  }

  /** The body of a function. */
  finish(): string {
    const declarations = Object.entries(PREFIXES).map(([kind, prefix]) => {
      return `  .reg .${kind} ${prefix}<${this.counts[kind as RegisterClass] + 1}>;`;
    });
    const truths = ['  .reg .pred %true, %false;', '  mov.pred %true, -1;', '  mov.pred %false, 0;'];
    return [...declarations, ...truths, ...this.lines].join('\n');
  }

  private fresh(kind: RegisterClass): string {
    return PREFIXES[kind] + this.counts[kind]++;
  }
}
