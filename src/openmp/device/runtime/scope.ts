/** Expands one function's calls to the runtime, and its calls through pointers. */
import type { Builder } from '../../../ir/builder.js';
import { expandInstructions, instructionsOf, prepend } from '../../../ir/edit.js';
import { type Attributes, Constant, type Func, Instruction, type Value } from '../../../ir/ir.js';
import { inlineCalls } from '../../../ir/passes/inline.js';
import { cleanUp } from '../../../ir/passes/optimise.js';
import { type IntegerType, isInteger, type Type } from '../../../ir/types.js';
import type { Call, Expansions } from './expansion.js';
import { fail } from './faults.js';
import { INDIRECT, isImport, isIndirect, refusal } from './library.js';
import { ringFrom, runOnStack } from './recursion.js';
import { BARRIER, type Team } from './team.js';
import { yieldInWaits } from './waits.js';

/** By the attributes of a call, which its copies share. */
const paths = new WeakMap<Attributes, readonly Func[]>();

export function pathOf({ attributes }: Instruction): readonly Func[] {
  return paths.get(attributes) ?? [];
}

export function callsTo(func: Func, name: string): Instruction[] {
  return instructionsOf(func.blocks).filter(({ attributes }) => attributes.callee?.name === name);
}

/** Calls one of the program's functions by its address. */
export function invoke({ builder, path }: Call, address: Value, args: Value[]): void {
  const attributes = { callee: INDIRECT };
  paths.set(attributes, path);
  builder.emit('call', 'void', [address, ...args], attributes);
}

function coerce(builder: Builder, value: Value | number, type: Type): Value {
  if (typeof value === 'number') return new Constant(type, value);
  if (value.type === type) return value;
  if (value.type === 'bool') return builder.op('select', value, new Constant(type, 1), 0);
  if (type === 'bool') return builder.op('ne', value, 0);
  if (type === 'generic*' && !isInteger(value.type)) return builder.convert('spaceCast', value, type);
  return isInteger(value.type) && isInteger(type)
    ? builder.resize(value, type as IntegerType, true)
    : builder.reinterpret(value, type);
}

/** The code of one function at one depth of parallel regions. */
export class Scope {
  readonly team: Team;
  readonly func: Func;
  /** As `omp_get_level` counts. Only at level 1 is there more than one thread. */
  readonly level: number;
  /** How many threads run the parallel region at level 1. */
  readonly threads: Value;
  /** The values that the hardware's count of threads was expanded to. */
  readonly teamSizes = new Set<Value>();
  /** The iterations of the loop that is being expanded depend on each other. */
  hasDependences = false;
  readonly #runtime: Expansions;
  readonly #variables = new Map<string, Value>();

  /** Inside a parallel region, the function gains `threads` as its last parameter. */
  constructor(team: Team, runtime: Expansions, original: Func, level: number, path: readonly Func[] = []) {
    this.team = team;
    this.#runtime = runtime;
    this.level = level;
    this.func = this.#copyOf(original, path);
    this.threads = level > 0 ? this.func.entry.addParameter('i32') : new Constant('i32', 1);
  }

  get isAlone(): boolean {
    return this.level !== 1 || this.team.form !== 'groups';
  }

  /** The scope of a function that is called from here, at `level`. */
  enter(address: Value, level: number, path: readonly Func[]): Scope {
    const callee = this.team.library.callback(address);
    checkNotAround(callee, path);
    return new Scope(this.team, this.#runtime, callee, level, path);
  }

  threadNumber(builder: Builder): Value {
    return this.isAlone ? new Constant('i32', 0) : this.team.thread(builder);
  }

  threadCount(): Value {
    return this.isAlone ? new Constant('i32', 1) : this.threads;
  }

  barrier(builder: Builder): void {
    if (!this.isAlone) builder.call(BARRIER, []);
  }

  /** Eight bytes of each thread's own, which start as zeros. They last only until the calls in sight are expanded. */
  variable(name: string): Value {
    if (!this.#variables.has(name)) {
      this.#variables.set(name, new Instruction('alloca', 'private*', [], { size: 8, alignment: 8 }, this.func.entry));
    }
    return this.#variables.get(name)!;
  }

  /** Expands every call to the runtime but those named in `kept`, and all calls that this uncovers. */
  expand(kept?: string): Func {
    const { func } = this;
    const isDue = ({ attributes: { callee } }: Instruction) =>
      callee !== undefined && callee.name !== kept && isImport(callee) && Object.hasOwn(this.#runtime, callee.name);
    // Each function that a pointer leads to is brought in first, so that all its calls are in sight with the others.
    for (;;) {
      while (this.#resolvePointers());
      if (!instructionsOf(func.blocks).some(isDue)) break;
      expandInstructions(func, (call, builder) => (isDue(call) ? this.#expandCall(call, builder) : undefined));
      this.#declareVariables();
      inlineCalls(func, isImport);
      cleanUp(func);
    }
    yieldInWaits(this);
    return func;
  }

  #declareVariables(): void {
    const allocas = [...this.#variables.values()] as Instruction[];
    prepend(this.func, (builder) => {
      for (const alloca of allocas) {
        alloca.block = builder.block;
        builder.block.instructions.unshift(alloca);
        builder.store(alloca, new Constant('i64', 0));
      }
    });
    this.#variables.clear();
  }

  #expandCall(call: Instruction, builder: Builder): Value | null {
    const expansion = this.#runtime[call.attributes.callee!.name]!;
    const result = expansion({ builder, scope: this, team: this.team, args: call.operands, path: pathOf(call) });
    return call.type === 'void' ? null : coerce(builder, (result as Value | number | undefined) ?? 0, call.type);
  }

  #copyOf(original: Func, path: readonly Func[]): Func {
    const copy = this.team.library.flatten(original);
    for (const call of instructionsOf(copy.blocks).filter(({ op }) => op === 'call')) {
      call.attributes = { ...call.attributes };
      paths.set(call.attributes, [...path, original]);
    }
    return copy;
  }

  /** Inlining the callees that are known may reveal others, so those that are not known wait until last. */
  #resolvePointers(): boolean {
    const { func, team } = this;
    const calls = instructionsOf(func.blocks).filter(isIndirect);
    if (calls.length === 0) return false;
    const known = calls.filter((call) => team.library.calleeOf(call));
    const due = new Set(known.length > 0 ? known : calls);
    expandInstructions(func, (call, builder) => {
      if (!due.has(call)) return undefined;
      const callee = team.library.calleeOf(call);
      const result = callee ? this.#callDirectly(builder, call, callee) : this.#dispatch(builder, call);
      return call.type === 'void' ? null : result;
    });
    inlineCalls(func, isImport);
    cleanUp(func);
    return true;
  }

  #callDirectly(builder: Builder, call: Instruction, callee: Func): Value {
    const args = call.operands.slice(1);
    if (isImport(callee)) {
      if (!Object.hasOwn(this.#runtime, callee.name)) throw refusal(`it calls ${callee.name} through a pointer`);
      return builder.emit('call', call.type, args, { callee });
    }
    checkNotAround(callee, pathOf(call));
    const coerced = callee.parameters.map(({ type }, at) => coerce(builder, args[at] ?? 0, type));
    const copyOf = (func: Func) => this.#copyOf(func, pathOf(call));
    const ring = ringFrom(this.team.library, callee);
    return builder.call(ring.includes(callee) ? runOnStack(this.team, callee, ring, copyOf) : copyOf(callee), coerced);
  }

  /** Compares the pointer with the address of each function that has the right type. */
  #dispatch(builder: Builder, call: Instruction): Value {
    const [pointer, ...args] = call.operands;
    const typeOf = (result: Type, values: readonly Value[]) => [result, ...values.map(({ type }) => type)].join();
    const after = this.func.addBlock();
    const address = builder.reinterpret(pointer, 'i64');
    for (const [number, callee] of this.team.library.addressed) {
      const suits = !isImport(callee) && typeOf(callee.result, callee.parameters) === typeOf(call.type, args);
      if (!suits || pathOf(call).includes(callee) || isRuntimeCallback(callee)) continue;
      const [taken, rest] = [this.func.addBlock(), this.func.addBlock()];
      builder.branch(builder.op('eq', address, number), taken, rest);
      builder.block = taken;
      const result = this.#callDirectly(builder, call, callee);
      builder.jump(after, call.type === 'void' ? [] : [result]);
      builder.block = rest;
    }
    fail(builder, this.team, 'a call through a pointer leads to no function on the device, or is recursive');
    builder.jump(after, call.type === 'void' ? [] : [new Constant(call.type, 0)]);
    builder.block = after;
    return call.type === 'void' ? pointer : after.addParameter(call.type);
  }
}

function checkNotAround(callee: Func, path: readonly Func[]): void {
  if (path.includes(callee))
    throw refusal('it has recursion through a parallel region or a pointer. Use plain calls, or a loop');
}

/** clang makes these for the runtime, so no pointer of the program's leads to one. A task holds that of its destructor. */
function isRuntimeCallback({ name }: Func): boolean {
  return /omp_outlined|^_omp_reduction_|^[._]omp[._$](?!task_destructor)/.test(name);
}
