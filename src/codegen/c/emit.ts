/** Writes lane code as C with vector types. The text is made of fixed words and numbers: no name from an image is in it. */
import type { If, Label, LaneFunction, LaneProgram, Loop, Statement } from '../lanes/code.js';
import { ENTRY_NAME, Status } from '../lanes/frame.js';
import { roundOnce } from '../lanes/round-once.js';
import { findLifetimes, targetOf } from '../lanes/walk.js';
import { emitCompute } from './compute.js';
import { emitFarAccess } from './far.js';
import type { InstructionSet } from './instruction-sets.js';
import { emitAtomic, emitLoad, emitStore } from './memory.js';
import { prelude } from './prelude.js';
import { Registers } from './registers.js';
import { callScattered } from './scattered.js';

/** `running` lies outside `memory`, and is cleared to stop the code. `polls` counts on from one call to the next. */
export const KERNEL_PARAMETERS =
  'u8 *memory, u32 frame, u32 limit, volatile i32 *running, u32 *restrict polls, Host *host';
const ARGUMENTS = 'memory, frame, limit, running, polls, host';

/** A call takes about as long as some tens of iterations of a tight loop. */
const POLLS_BETWEEN_CALLS = 2 ** 16;

export interface COptions {
  set: InstructionSet;
  /** Whether loops ask `is_terminating` now and then. It costs them a register. */
  callsBack: boolean;
  /** As in `MemoryFeatures`. */
  callsToScatter?: boolean;
}

class FunctionEmitter {
  private readonly func: LaneFunction;
  private readonly prefix: string;
  private readonly callsBack: boolean;
  private readonly callsToScatter: boolean;
  private readonly registers: Registers;
  private readonly labels = new Map<Label | Loop, string>();
  private readonly declarations = new Map<Loop | undefined, string[]>();
  private readonly lines: string[] = [];
  /** Whether the statements in hand seldom run, and so had better be short than fast. */
  private isRare = false;
  /** The checks of addresses that every way to this point has made. */
  private checked = new Set<string>();
  private farAccesses = 0;

  constructor(func: LaneFunction, prefix: string, width: number, { set, callsBack, callsToScatter = false }: COptions) {
    this.callsToScatter = callsToScatter;
    this.func = func;
    this.prefix = prefix;
    this.callsBack = callsBack;
    this.registers = new Registers(set, width, func.frame);
    // Zeroing a variable whose assignment can be skipped shows that no register need carry it round the loop.
    for (const [variable, { loop, skippable }] of findLifetimes(func)) {
      const declaration = this.registers.declare(variable, skippable);
      if (!this.declarations.get(loop)?.push(declaration)) this.declarations.set(loop, [declaration]);
    }
  }

  emit(head: string): string {
    this.lines.push(`${head}(${KERNEL_PARAMETERS}) {`);
    this.emitScope(undefined, this.func.body);
    this.lines.push(`return ${Status.done};`, '}');
    return this.lines.join('\n');
  }

  private emitScope(loop: Loop | undefined, body: readonly Statement[]): void {
    for (const declaration of this.declarations.get(loop) ?? []) this.lines.push(declaration);
    this.emitList(body);
  }

  private emitList(statements: readonly Statement[]): void {
    for (const statement of statements) {
      if (statement.kind === 'if') {
        this.emitIf(statement);
      } else if (statement.kind === 'loop') {
        this.checked.clear();
        this.lines.push(`${this.labelOf(statement)}: {`);
        this.emitScope(statement, statement.body);
        this.lines.push('}');
      } else {
        this.emitSimple(statement);
      }
    }
  }

  /** The compiler would drop a repeated check too, but only after spending long on it. */
  private emitSimple(statement: Exclude<Statement, If | Loop>): void {
    for (const line of this.linesOf(statement)) {
      if (!this.checked.has(line)) this.lines.push(line);
      if (/^CHECK\(\w+\);$/.test(line)) this.checked.add(line);
    }
    const target = targetOf(statement);
    if (target && !target.vector) this.checked.delete(`CHECK(${this.registers.name(target)});`);
    if (statement.kind === 'label') this.checked.clear();
  }

  private emitIf({ conditions, whenAll, otherwise, expected }: If): void {
    const tests = conditions.map((condition) => {
      const test = this.registers.scalar(condition);
      return expected === undefined ? test : `__builtin_expect(${test}, ${Number(expected)})`;
    });
    this.lines.push(`if (${tests.join(' && ')}) {`);
    this.emitArm(whenAll, expected === false);
    if (otherwise.length > 0) this.lines.push('} else {');
    this.emitArm(otherwise, expected === true);
    this.lines.push('}');
  }

  private emitArm(statements: readonly Statement[], isRare: boolean): void {
    const [outer, before] = [this.isRare, new Set(this.checked)];
    this.isRare ||= isRare;
    this.emitList(statements);
    this.isRare = outer;
    for (const check of this.checked) if (!before.has(check)) this.checked.delete(check);
  }

  private linesOf(statement: Exclude<Statement, If | Loop>): string[] {
    const { registers } = this;
    if ('address' in statement && statement.address.element === 'i64') {
      return emitFarAccess(registers, statement, this.farAccesses++);
    }
    switch (statement.kind) {
      case 'compute':
        return emitCompute(registers, statement);
      case 'load':
        if (this.callsToScatter && statement.address.vector) return callScattered(registers, statement);
        return emitLoad(registers, statement, this.isRare);
      case 'store':
        if (this.callsToScatter && statement.address.vector) return callScattered(registers, statement);
        return emitStore(registers, statement, this.isRare);
      case 'atomic':
        return emitAtomic(registers, statement);
      case 'label':
        return [`${this.labelOf(statement)}:;`];
      case 'goto':
        return [`goto ${this.labelOf(statement.target)};`];
      case 'call':
        return [`${registers.name(statement.target)} = ${this.prefix}${statement.callee}(${ARGUMENTS});`];
      case 'return':
        return [`return ${registers.scalar(statement.value)};`];
      case 'observe':
        throw new Error('native code cannot be observed');
      case 'fence':
        return ['__atomic_thread_fence(__ATOMIC_SEQ_CST);'];
      case 'poll': {
        const stop = `return ${Status.stopped};`;
        const callBack = `if (RARELY(++*polls % ${POLLS_BETWEEN_CALLS} == 0) && host->is_terminating()) ${stop}`;
        return [`if (RARELY(!*running)) ${stop}`, ...(this.callsBack ? [callBack] : [])];
      }
      case 'sequence':
        throw new Error('lane code must be tidied before it is emitted');
    }
  }

  private labelOf(target: Label | Loop): string {
    if (!this.labels.has(target)) this.labels.set(target, `place${this.labels.size}`);
    return this.labels.get(target)!;
  }
}

/** The symbol of a module's kernel. */
export function symbolOf(index: number): string {
  return `${ENTRY_NAME}${index}`;
}

/** The symbol that the text of a kernel exports. */
export function symbolIn(text: string): string {
  return /^int (\w+)/m.exec(text)![1];
}

/** The functions of one kernel, of which the entry is exported under `symbolOf` the index. */
export function emitKernel(program: LaneProgram, kernel: number, options: COptions): string {
  const { functions, width } = program;
  if (options.set.fuses) roundOnce(program);
  const prefix = `kernel${kernel}_region`;
  const texts = functions.map((func, index) => {
    const isEntry = index === functions.length - 1;
    const head = isEntry ? `int ${symbolOf(kernel)}` : `static __attribute__((noinline)) int ${prefix}${index}`;
    return new FunctionEmitter(func, prefix, width, options).emit(head);
  });
  return texts.join('\n\n');
}

export function translationUnit(set: InstructionSet, parts: readonly string[]): string {
  return [prelude(set), ...parts, ''].join('\n\n');
}
