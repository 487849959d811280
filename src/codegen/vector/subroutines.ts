/**
 * Calls between lane functions. A subroutine runs for a whole vector, under the mask of the lanes that call it. The mask,
 * the arguments and the result pass through slots in the frame, as values cross a barrier, so an argument that is uniform
 * at every call is uniform inside. Each side reads its slots at once, and so all calls share the same room.
 */
import { Builder } from '../../ir/builder.js';
import { cloneBlocks, expandInstructions, instructionsOf, prepend } from '../../ir/edit.js';
import { Constant, type Func, type Instruction, type Value } from '../../ir/ir.js';
import { Status } from '../lanes/frame.js';
import type { Contexts } from './contexts.js';
import { FrameBuilder, int32 } from './frame-builder.js';
import { VARYING } from './shape.js';

interface Convention {
  func: Func;
  mask: number;
  parameters: number[];
  /** Of the built-in `linearId`, if it can fault. */
  item: number | undefined;
  result: number | undefined;
  /** Of the bool that tells which lanes have exited, if any can. */
  ended: number | undefined;
}

function save(builder: Builder, area: Value, slot: number, value: Value): void {
  builder.emit('save', 'void', [area, value], { slot });
}

const needsItem = ({ op, attributes }: Instruction) => op === 'fault' || attributes.name === 'linearId';

export class Subroutines {
  private readonly contexts: Contexts;
  private readonly width: number;
  private readonly conventions = new Map<Func, Convention>();

  constructor(contexts: Contexts, width: number) {
    this.contexts = contexts;
    this.width = width;
  }

  /** The callees must have been added. */
  lowerCalls(caller: Func): void {
    if (this.conventions.size === 0) return;
    expandInstructions(caller, ({ op, type, operands, attributes }, builder) => {
      if (op !== 'call') return undefined;
      const { func, mask, parameters, item, result, ended } = this.conventions.get(attributes.callee!)!;
      const area = builder.builtin('callArea');
      save(builder, area, mask, builder.convert('trunc', builder.op('ballot', new Constant('bool', true)), 'i32'));
      for (const [index, slot] of parameters.entries()) save(builder, area, slot, operands[index]);
      if (item !== undefined) save(builder, area, item, builder.builtin('linearId'));
      builder.emit('call', 'void', [], { callee: func });
      const value = result === undefined ? null : builder.emit('restore', type, [area], { slot: result });
      if (ended === undefined) return value;
      const [end, rest] = [caller.addBlock(), caller.addBlock()];
      builder.branch(builder.emit('restore', 'bool', [area], { slot: ended }), end, rest);
      builder.block = rest;
      return value;
    });
  }

  /** Takes a subroutine whose pointers are flat, and uses it up. */
  add(subroutine: Func, optimise: (func: Func) => void): void {
    this.lowerCalls(subroutine);
    const builder = new FrameBuilder(subroutine.name);
    const { func } = builder;
    const slotAt = (position: number) => this.contexts.addCallSlot(position);
    const parameters = subroutine.parameters.map((_, index) => slotAt(index + 1));
    const area = builder.callArea();
    const args = subroutine.parameters.map(({ type }, at) => {
      return builder.emit('restore', type, [area], { slot: parameters[at] });
    });
    const item = instructionsOf(subroutine.blocks).some(needsItem) ? slotAt(parameters.length + 1) : undefined;
    const linearId = item === undefined ? undefined : builder.emit('restore', 'i32', [area], { slot: item });
    builder.jump(cloneBlocks(func, subroutine.blocks).get(subroutine.entry)!, args);
    const builtins: Record<string, Value | undefined> = {
      callArea: area,
      subgroupMaxSize: int32(this.width),
      linearId,
    };
    expandInstructions(func, ({ op, operands, attributes }, { block }) => {
      if (op === 'inSpace') return builder.within(block, () => builder.inSpace(operands[0], attributes.space!));
      if (op === 'builtin') return builtins[attributes.name!];
      if (op !== 'fault') return undefined;
      builder.within(block, () => builder.noteFault(attributes.site!, operands[0], operands[1], linearId!));
      return null;
    });
    func.isSubroutine = true;
    func.result = subroutine.result;
    optimise(func);

    const exits = func.blocks.some(({ terminator }) => terminator.kind === 'exit');
    const [result, ended] = [func.result !== 'void', exits].map((isUsed, position) => {
      return isUsed ? this.contexts.addCallSlot(position, VARYING) : undefined;
    });
    const convention = { func, mask: slotAt(0), parameters, item, result, ended };
    this.enclose(builder, convention);
    this.conventions.set(subroutine, convention);
  }

  /** Lets only the caller's lanes in, and gathers them before they return. No pass runs afterwards, to undo that. */
  private enclose(builder: FrameBuilder, { func, mask, result, ended }: Convention): void {
    const ends = func.blocks.filter(({ successors }) => successors.length === 0);
    const [gather, leave] = [func.addBlock(), func.addBlock()];
    for (const block of ends) {
      const { kind, operands } = block.terminator;
      const value = result === undefined ? [] : [operands[0] ?? new Constant(func.result, 0)];
      const flag = ended === undefined ? [] : [new Constant('bool', kind === 'exit')];
      new Builder(func, block).jump(gather, [...value, ...flag]);
    }
    builder.block = gather;
    if (result !== undefined) save(builder, builder.callArea(), result, gather.addParameter(func.result));
    if (ended !== undefined) save(builder, builder.callArea(), ended, gather.addParameter('bool'));
    builder.jump(leave);
    builder.block = leave;
    builder.return(int32(Status.done));
    func.result = 'i32';

    const body = func.entry;
    prepend(func, () => {});
    builder.block = func.entry;
    builder.branch(
      builder.op('laneIn', builder.emit('restore', 'i32', [builder.callArea()], { slot: mask })),
      body,
      leave,
    );
  }
}
