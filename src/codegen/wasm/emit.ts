import { OBSERVER_OPERANDS } from '../../core/observations.js';
import type { If, LaneFunction, LaneProgram, Statement } from '../lanes/code.js';
import { ENTRY_NAME, Frame, Status } from '../lanes/frame.js';
import { Assembler, encodeModule, type WasmFunction } from './binary.js';
import { emitCompute } from './compute.js';
import { chooseMemories } from './far.js';
import { Locals } from './locals.js';
import { emitAtomic, emitLoad, emitStore } from './memory.js';
import { pinLongSums } from './pinning.js';

class FunctionEmitter {
  private readonly func: LaneFunction;
  /** Imported functions are numbered first. */
  private readonly firstFunction: number;
  private readonly code = new Assembler();
  private readonly locals: Locals;
  /** How deep each open construct lies, by the statement or marker that a branch to it names. */
  private readonly depths = new Map<object, number>();

  constructor(func: LaneFunction, width: number, firstFunction: number, wide: boolean) {
    this.firstFunction = firstFunction;
    pinLongSums(func, width);
    if (wide) chooseMemories(func, width);
    this.func = func;
    this.locals = new Locals(func, width, this.code);
  }

  emit(): WasmFunction {
    this.emitList(this.func.body);
    // Every path has returned, but the validator cannot know that.
    this.code.int32(Status.done);
    return { parameterCount: 1, locals: this.locals.types, code: this.code };
  }

  /** A label is the end of a block. All of a list's blocks open at its start, the one that ends first innermost. */
  private emitList(statements: readonly Statement[]): void {
    for (const statement of statements.toReversed()) {
      if (statement.kind === 'label') this.open('block', statement);
    }
    for (const statement of statements) this.emitStatement(statement);
  }

  private emitStatement(statement: Statement): void {
    const { code, locals } = this;
    if ('address' in statement) code.isFar = statement.address.element === 'i64';
    switch (statement.kind) {
      case 'compute':
        emitCompute(locals, statement);
        break;
      case 'load':
        emitLoad(locals, statement);
        break;
      case 'store':
        emitStore(locals, statement);
        break;
      case 'atomic':
        emitAtomic(locals, statement);
        break;
      case 'if':
        this.emitIf(statement);
        break;
      case 'label':
        this.close(statement);
        break;
      case 'loop':
        this.open('loop', statement);
        locals.clearStale(statement);
        this.emitList(statement.body);
        this.close(statement);
        break;
      case 'goto':
        this.branch('br', statement.target);
        break;
      case 'call':
        locals.push(this.func.frame);
        code.op('call', this.firstFunction + statement.callee);
        locals.pop(statement.target);
        break;
      case 'return':
        locals.push(statement.value);
        code.op('return');
        break;
      case 'observe':
        for (const operand of statement.operands) locals.push(operand);
        code.op('call', 0);
        break;
      case 'fence':
        code.op('atomic.fence', 0);
        break;
      case 'poll':
        locals.push(this.func.frame);
        code.op('i32.atomic.load', 2, Frame.running).op('i32.eqz');
        code.open('if').int32(Status.stopped).op('return').op('end');
        break;
    }
  }

  private emitIf({ conditions, whenAll, otherwise }: If): void {
    const [after, failed] = [{}, {}];
    this.open('block', after);
    this.open('block', failed);
    for (const condition of conditions) {
      this.locals.push(condition);
      this.code.op('i32.eqz');
      this.branch('br_if', failed);
    }
    this.emitList(whenAll);
    this.branch('br', after);
    this.close(failed);
    this.emitList(otherwise);
    this.close(after);
  }

  private open(construct: 'block' | 'loop', name: object): void {
    this.code.open(construct);
    this.depths.set(name, this.depths.size);
  }

  private close(name: object): void {
    this.code.op('end');
    this.depths.delete(name);
  }

  private branch(instruction: 'br' | 'br_if', name: object): void {
    this.code.op(instruction, this.depths.size - 1 - this.depths.get(name)!);
  }
}

export function emitWasm({ functions, width }: LaneProgram, observes = false, wide = false): Uint8Array {
  const imports = observes ? [{ name: 'observe', parameterCount: OBSERVER_OPERANDS }] : [];
  const emitted = functions.map((func) => new FunctionEmitter(func, width, imports.length, wide).emit());
  emitted.at(-1)!.exportName = ENTRY_NAME;
  return encodeModule(emitted, wide ? 2 : 1, imports);
}
