/** Writes the IR's text form, which `parse.ts` describes. */
import {
  type Block,
  Constant,
  type Edge,
  type Func,
  Global,
  type Instruction,
  type Module,
  type Value,
} from '../ir.js';
import type { Type } from '../types.js';
import { impliedType } from './implied-type.js';

function word(text: string): string {
  return /^[A-Za-z_][\w.]*$/.test(text) ? text : JSON.stringify(text);
}

function printConstant({ type, value }: Constant, implied: Type | undefined): string {
  if (type === 'bool') return value ? 'true' : 'false';
  const digits = Object.is(value, -0) ? '-0' : String(value);
  return type === implied ? digits : `${type}(${digits})`;
}

function printAttributes({ attributes }: Instruction): string {
  const entries = Object.entries(attributes).filter(([, value]) => value !== undefined && value !== false);
  const parts = entries.map(([key, value]) => {
    if (value === true) return key;
    if (typeof value === 'object') return `${key}=@${word(value.name)}`;
    return `${key}=${typeof value === 'string' ? word(value) : value}`;
  });
  return parts.length > 0 ? ` {${parts.join(' ')}}` : '';
}

class FuncPrinter {
  private readonly names = new Map<Value | Block, string>();
  private readonly func: Func;

  constructor(func: Func) {
    this.func = func;
    let count = 0;
    for (const [index, block] of func.blocks.entries()) {
      this.names.set(block, `b${index}`);
      for (const value of [...block.parameters, ...block.instructions]) {
        if (value.type !== 'void') this.names.set(value, `%${count++}`);
      }
    }
  }

  print(): string {
    const { name, result, blocks, entry, entryPoint } = this.func;
    const returns = result === 'void' ? '' : `: ${result}`;
    const head = `${entryPoint ? 'kernel' : 'func'} @${word(name)}(${entry ? this.parameters(entry) : ''})${returns}`;
    if (!entry) return head;
    return [`${head} {`, ...blocks.flatMap((block) => this.block(block)), '}'].join('\n');
  }

  private parameters(block: Block): string {
    const printed = block.parameters.map((parameter) => {
      return `${this.names.get(parameter)}: ${parameter.type}${parameter.range ? ` [${parameter.range.join(', ')}]` : ''}`;
    });
    return printed.join(', ');
  }

  private block(block: Block): string[] {
    const { kind, operands, edges } = block.terminator;
    const parts = [...operands.map((value) => this.value(value, this.func.result)), ...edges.map((e) => this.edge(e))];
    const lines = block.instructions.map((instruction) => `  ${this.instruction(instruction)}`);
    lines.push(`  ${kind} ${parts.join(', ')}`.trimEnd());
    if (block === this.func.entry) return lines;
    return [`${this.names.get(block)}${block.parameters.length > 0 ? `(${this.parameters(block)})` : ''}:`, ...lines];
  }

  private edge({ target, args }: Edge): string {
    const printed = args.map((arg, index) => this.value(arg, target.parameters[index]?.type));
    return `${this.names.get(target) ?? 'b?'}${args.length > 0 ? `(${printed.join(', ')})` : ''}`;
  }

  instruction(instruction: Instruction): string {
    const { op, type, operands } = instruction;
    const named = operands.map((operand) => (operand instanceof Constant ? undefined : operand.type));
    const printed = operands.map((operand, index) => this.value(operand, impliedType(instruction, index, named)));
    const result = type === 'void' ? '' : `${this.names.get(instruction)}: ${type} = `;
    return `${result}${op} ${printed.join(', ')}`.trimEnd() + printAttributes(instruction);
  }

  private value(value: Value, implied: Type | undefined): string {
    if (value instanceof Constant) return printConstant(value, implied);
    return value instanceof Global ? `@${word(value.name)}` : (this.names.get(value) ?? '%?');
  }
}

export function printFunc(func: Func): string {
  return new FuncPrinter(func).print();
}

/** One instruction, with the names that `printFunc` gives. */
export function printInstruction(func: Func, instruction: Instruction): string {
  return new FuncPrinter(func).instruction(instruction);
}

function printGlobal({ name, type, size, alignment, initialiser, relocations, exported }: Global): string {
  const parts = [`global @${word(name)}: ${type} size=${size} alignment=${alignment}`];
  if (exported) parts.push('exported');
  if (initialiser) parts.push(`bytes="${Buffer.from(initialiser).toString('hex')}"`);
  for (const { offset, target, addend } of relocations)
    parts.push(`address(${offset}, @${word(target.name)}, ${addend})`);
  return parts.join(' ');
}

export function printModule({ globals, functions }: Module): string {
  return [...globals.map(printGlobal), ...functions.map(printFunc)].join('\n');
}
