/** Runs recursive functions as one loop, with their variables on a stack of its own. */
import { alignUp } from '../../../core/numbers.js';
import { Builder } from '../../../ir/builder.js';
import { expandInstructions, instructionsOf, replaceUses } from '../../../ir/edit.js';
import { Constant, Func, Global, type Value } from '../../../ir/ir.js';
import { inlineCalls } from '../../../ir/passes/inline.js';
import { cleanUp } from '../../../ir/passes/optimise.js';
import { fail } from './faults.js';
import { SHARE, sharedVariable } from './heap.js';
import { isImport, type Library } from './library.js';
import { FINISHED, loadValue, makeResumable, storeValue } from './resumable.js';
import type { Team } from './team.js';

const CALLING = 1;
const FRAME_ALIGNMENT = 16;
const DESCEND = new Func('descend');

/** The functions that `root` calls by constant addresses, directly or not. It is among them if it is recursive. */
export function ringFrom(library: Library, root: Func): Func[] {
  const ring = new Set<Func>();
  const visit = (func: Func) => {
    for (const call of instructionsOf(library.flatten(func).blocks)) {
      const callee = library.calleeOf(call);
      if (callee && !isImport(callee) && !ring.has(callee)) {
        ring.add(callee);
        visit(callee);
      }
    }
  };
  visit(root);
  return [...ring];
}

/** What passes between frames: the stack's height, which function is called, its result, and then its arguments. */
class Registers {
  readonly placeholders: Global[] = [];
  readonly height = this.at(0);
  readonly callee = this.at(1);
  readonly result = this.at(2);

  at(index: number): Global {
    this.placeholders[index] ??= new Global('register', 'private*', 8, 8);
    return this.placeholders[index];
  }

  pass(builder: Builder, callee: number, args: readonly Value[]): void {
    builder.store(this.callee, new Constant('i32', callee));
    for (const [index, arg] of args.entries()) storeValue(builder, this.at(3 + index), arg);
  }
}

/** One function that runs whichever of the ring the registers name, and has a `DESCEND` in the place of each call within it. */
function mergeRing(library: Library, ring: readonly Func[], copyOf: (func: Func) => Func, registers: Registers): Func {
  const merged = new Func(ring[0].name);
  const builder = new Builder(merged);
  for (const [number, original] of ring.entries()) {
    builder.when(builder.op('eq', builder.load('i32', registers.callee), number), () => {
      const args = original.parameters.map(({ type }, index) => loadValue(builder, type, registers.at(3 + index)));
      const result = builder.call(copyOf(original), args);
      if (result.type !== 'void') storeValue(builder, registers.result, result);
      builder.return();
      builder.block = merged.addBlock();
    });
  }
  builder.return();
  inlineCalls(merged, isImport);
  expandInstructions(merged, (call, inner) => {
    // Each frame needs its own of these, as of any other variable.
    if (call.attributes.callee?.name === SHARE)
      return inner.convert('spaceCast', sharedVariable(inner, call.operands[0]), 'generic*');
    const number = ring.indexOf(library.calleeOf(call)!);
    if (number < 0) return undefined;
    registers.pass(inner, number, call.operands.slice(1));
    inner.call(DESCEND, []);
    return call.type === 'void' ? null : loadValue(inner, call.type, registers.result);
  });
  cleanUp(merged);
  return merged;
}

/** Gives a function that does what `root` does. `copyOf` gives the body of each function of the ring. */
export function runOnStack(team: Team, root: Func, ring: readonly Func[], copyOf: (func: Func) => Func): Func {
  const registers = new Registers();
  const func = mergeRing(team.library, ring, copyOf, registers);
  const { stackBytes } = team.options;
  const places = new Map<Value, number>();
  makeResumable(
    func,
    ({ attributes }) => (attributes.callee === DESCEND ? CALLING : undefined),
    (builder, step, restart) => {
      let frameBytes = 0;
      for (const alloca of func.entry.instructions.filter(({ op }) => op === 'alloca')) {
        places.set(alloca, alignUp(frameBytes, alloca.attributes.alignment!));
        frameBytes = places.get(alloca)! + alloca.attributes.size!;
      }
      frameBytes = alignUp(frameBytes, FRAME_ALIGNMENT);
      const [enter, resume, descend, ascend, end] = [0, 1, 2, 3, 4].map(() => func.addBlock());
      const move = (bytes: number) => {
        const height = builder.op('add', builder.load('i64', registers.height), bytes);
        builder.store(registers.height, height);
        return height;
      };
      builder.jump(enter);
      builder.block = enter;
      builder.when(builder.op('ult', stackBytes, builder.op('add', move(0), frameBytes)), () =>
        fail(builder, team, `${root.name} has filled the stack of ${stackBytes} bytes; raise LIBOMPTARGET_STACK_SIZE`),
      );
      restart();
      builder.jump(resume);
      builder.block = resume;
      builder.branch(builder.op('eq', step(), FINISHED), ascend, descend);
      builder.block = descend;
      move(frameBytes);
      builder.jump(enter);
      builder.block = ascend;
      builder.branch(builder.op('slt', move(-frameBytes), 0), end, resume);
      builder.block = end;
    },
  );

  const outer = new Builder(new Func(root.name, root.result));
  const args = root.parameters.map(({ type }) => outer.block.addParameter(type));
  const stack = registers.at(registers.placeholders.length);
  placeInFrames(func, places, stack, registers.height);
  outer.store(registers.height, new Constant('i64', 0));
  registers.pass(outer, ring.indexOf(root), args);
  outer.call(func, []);
  outer.return(root.result === 'void' ? undefined : loadValue(outer, root.result, registers.result));
  inlineCalls(outer.func, isImport);
  const variables = registers.placeholders.map((each): [Value, Value] => [
    each,
    outer.alloca(each === stack ? stackBytes : 8, FRAME_ALIGNMENT),
  ]);
  replaceUses(outer.func, new Map(variables));
  return outer.func;
}

/** Each use of a variable finds it in the frame that is on top. */
function placeInFrames(func: Func, places: ReadonlyMap<Value, number>, stack: Value, height: Value): void {
  const locate = (builder: Builder, values: Value[]) => {
    for (const [at, value] of values.entries()) {
      if (places.has(value))
        values[at] = builder.op('offset', builder.op('offset', stack, builder.load('i64', height)), places.get(value)!);
    }
  };
  expandInstructions(func, (instruction, builder) =>
    places.has(instruction) ? null : void locate(builder, instruction.operands),
  );
  for (const block of func.blocks)
    for (const { args } of block.terminator.edges) locate(new Builder(func, block), args);
}
