import { FaultRecord } from '../../core/signature.js';
import { evaluatorOf, type Scalar } from '../evaluate.js';
import type { Func, Instruction } from '../ir.js';
import type { BuiltinName, Operation } from '../operations.js';
import type { Type } from '../types.js';
import type { Memory } from './memory.js';
import type { Plan, PlannedBlock, Step } from './plan.js';

export interface Hooks {
  /** Computes a `math` function, or gives the IR function that does. */
  math?(name: string, result: Type, operands: Type[], values: Scalar[]): Scalar | Func;
  printf?(format: string, values: Scalar[], types: Type[]): void;
}

/** What a work-item needs of the interpreter around it. */
export interface Machine {
  readonly memory: Memory;
  readonly hooks: Hooks;
  planOf(func: Func): Plan;
}

interface Frame {
  registers: Scalar[];
  block: PlannedBlock;
  next: number;
  allocas: bigint[];
}

const WAITS: ReadonlySet<Operation> = new Set(['barrier', 'shuffle', 'ballot', 'collective']);

/** Runs one work-item, as far as its next exchange with others. */
export class WorkItem {
  /** The step at which it waits, and that step's operands. Undefined once it has ended. */
  waiting: { step: Step; values: Scalar[] } | undefined;
  result: Scalar | undefined;
  private readonly frames: Frame[] = [];
  private readonly saved = new Map<number, Scalar>();
  private readonly machine: Machine;
  private readonly builtin: (name: BuiltinName, axis: number) => bigint;

  constructor(machine: Machine, builtin: (name: BuiltinName, axis: number) => bigint, func: Func, args: Scalar[]) {
    this.machine = machine;
    this.builtin = builtin;
    this.enter(func, args);
    this.run();
  }

  /** Goes on from the step at which it waits, with that step's result. */
  resume(result: Scalar): void {
    this.frames.at(-1)!.registers[this.waiting!.step.result] = result;
    this.waiting = undefined;
    this.run();
  }

  private enter(func: Func, args: Scalar[]): void {
    if (!func.entry) throw new Error(`${func.name} has no body`);
    const { entry, registers: initial } = this.machine.planOf(func);
    const registers = initial.slice();
    for (const [index, register] of entry.parameters.entries()) registers[register] = args[index];
    this.frames.push({ registers, block: entry, next: 0, allocas: [] });
  }

  private run(): void {
    while (this.frames.length > 0 && !this.waiting) {
      const frame = this.frames[this.frames.length - 1];
      if (this.runSteps(frame)) this.terminate(frame);
    }
  }

  /** Says whether it reached the end of the block, and did not stop to call or to wait. */
  private runSteps(frame: Frame): boolean {
    const { registers, block } = frame;
    while (frame.next < block.steps.length) {
      const step = block.steps[frame.next++];
      const { operands, evaluate, instruction } = step;
      if (evaluate) {
        const [a, b, c] = [operands[0], operands[1] ?? 0, operands[2] ?? 0];
        registers[step.result] = evaluate(registers[a], registers[b], registers[c]);
        continue;
      }
      const values = operands.map((register) => registers[register]);
      if (WAITS.has(instruction.op)) {
        this.waiting = { step, values };
        return false;
      }
      const outcome = this.perform(instruction, values, frame);
      if (typeof outcome === 'object') {
        this.enter(outcome, values);
        return false;
      }
      registers[step.result] = outcome;
    }
    return true;
  }

  private terminate(frame: Frame): void {
    const { registers, block } = frame;
    if (block.kind === 'exit') {
      while (this.frames.length > 0) this.leave();
    } else if (block.kind === 'return') {
      this.leave();
      const caller = this.frames.at(-1);
      if (caller) caller.registers[caller.block.steps[caller.next - 1].result] = registers[block.operand];
      else this.result = registers[block.operand];
    } else {
      const { target, args } = block.edges[block.kind === 'branch' && !registers[block.operand] ? 1 : 0];
      const values = args.map((register) => registers[register]);
      for (let index = 0; index < values.length; index++) registers[target.parameters[index]] = values[index];
      frame.block = target;
      frame.next = 0;
    }
  }

  private leave(): void {
    for (const address of this.frames.pop()!.allocas) this.machine.memory.release(address);
  }

  /** Gives the instruction's result, or the function to call for it. */
  private perform(instruction: Instruction, values: Scalar[], frame: Frame): Scalar | Func {
    const { op, type, attributes, operands } = instruction;
    const { memory, hooks } = this.machine;
    const address = values[0] as bigint;
    const types = () => operands.map((operand) => operand.type);
    if ((op === 'load' || op === 'store') && address % BigInt(attributes.alignment ?? 1) !== 0n) {
      throw new Error(`a ${op} at 0x${address.toString(16)} is not aligned to ${attributes.alignment}, as it claims`);
    }
    switch (op) {
      case 'load':
        return memory.load(address, type);
      case 'builtin':
        return this.builtin(attributes.name as BuiltinName, attributes.axis ?? 0);
      case 'call':
        return attributes.callee!;
      case 'math':
        if (!hooks.math) throw new Error(`the interpreter has no math hook for ${attributes.name}`);
        return hooks.math(attributes.name!, type, types(), values);
      case 'alloca':
        frame.allocas.push(memory.allocate(attributes.size!, 'private'));
        return frame.allocas.at(-1)!;
      case 'spaceCast':
        return address;
      case 'inSpace':
        return BigInt(memory.spaceOf(address) === attributes.space);
      case 'atomic':
      case 'compareExchange':
        return this.readModifyWrite(instruction, values);
      case 'restore':
        return this.saved.get(attributes.slot!)!;
      case 'store':
        memory.store(address, operands[1].type, values[1]);
        break;
      case 'save':
        this.saved.set(attributes.slot!, values[0]);
        break;
      case 'printf':
        hooks.printf?.(attributes.format!, values, types());
        break;
      case 'fault':
        this.recordFault(address, attributes.site!, values[1]);
        break;
    }
    return 0n;
  }

  private readModifyWrite({ type, attributes: { atomic } }: Instruction, [place, operand, desired]: Scalar[]): Scalar {
    const { memory } = this.machine;
    const old = memory.load(place as bigint, type);
    const updated = (): Scalar => {
      if (atomic === undefined) return old === operand ? desired : old;
      if (atomic === 'load') return old;
      if (atomic === 'exchange' || atomic === 'store') return operand;
      return evaluatorOf(atomic, type, type)!(old, operand, 0n);
    };
    memory.store(place as bigint, type, updated());
    return old;
  }

  private recordFault(record: bigint, site: number, detail: Scalar): void {
    const { memory } = this.machine;
    const field = (offset: number) => record + BigInt(offset);
    if (memory.load(field(FaultRecord.site), 'i32') !== 0n) return;
    memory.store(field(FaultRecord.site), 'i32', site + 1);
    memory.store(field(FaultRecord.detail), 'i64', detail);
    for (const axis of [0, 1, 2]) {
      memory.store(field(FaultRecord.globalId + 8 * axis), 'i64', this.builtin('globalId', axis));
    }
  }
}
