/** Translates a function's parameters, blocks and control flow. */
import { type Block, Constant, type Edge, type Value } from '../../ir/ir.js';
import { copiedPointee } from '../entry-points.js';
import { Capability, FunctionParameterAttribute, Op } from '../generated/enums.js';
import type { SpirvBlock, SpirvFunction } from '../module.js';
import { switchCases } from '../operands.js';
import type { SpirvInstruction } from '../read.js';
import { sourceLinesOf } from '../source-lines.js';
import { type SpirvType, widthOf } from '../types.js';
import { allocate, copyBytes, loadValue, placeOfLarge, storeValue } from './access.js';
import { ARITHMETIC } from './arithmetic.js';
import { ATOMICS } from './atomics.js';
import { CALLS } from './calls.js';
import { COMPOSITES } from './composites.js';
import { Context, each, type Handlers } from './context.js';
import { CONVERSIONS } from './conversions.js';
import { EXTENDED } from './extended.js';
import { GROUPS } from './groups.js';
import { INTEGERS } from './integers.js';
import { type Linker, type PendingFunction, returnsThroughMemory } from './link.js';
import { MEMORY, statedAlignment } from './memory.js';
import { performWithOddWidths } from './odd-widths.js';
import { PICTURES } from './pictures/index.js';
import { carrierTypes, isLarge } from './scalars.js';
import { SUBGROUPS } from './subgroups.js';

const HINTS = [
  Op.Nop,
  Op.LoopMerge,
  Op.SelectionMerge,
  Op.LoopControlINTEL,
  Op.LifetimeStart,
  Op.LifetimeStop,
  Op.AssumeTrueKHR,
  Op.SubgroupBlockPrefetchINTEL,
];

const HANDLERS: Handlers = {
  ...each(HINTS, () => []),
  ...ARITHMETIC,
  ...INTEGERS,
  ...CONVERSIONS,
  ...COMPOSITES,
  ...MEMORY,
  ...ATOMICS,
  ...GROUPS,
  ...SUBGROUPS,
  ...PICTURES,
  ...EXTENDED,
  ...CALLS,
};

/** Up to this many cases are tested one by one. More are halved first. */
const MOST_CASES_IN_A_ROW = 4;

interface Phi {
  result: number;
  type: SpirvType;
  parameters: Value[];
  /** The id of its value, by the label of the block before. */
  sources: Map<number, number>;
}

interface Reached {
  source: SpirvBlock;
  block: Block;
  phis: Phi[];
}

class FunctionTranslator {
  private readonly context: Context;
  private readonly source: SpirvFunction;
  private readonly sourceBlocks: Map<number, SpirvBlock>;
  /** In the order in which edges first led to them, which puts each after its dominators. */
  private readonly reached = new Map<number, Reached>();
  private resultPointer?: Value;

  constructor(context: Context, source: SpirvFunction) {
    this.context = context;
    this.source = source;
    this.sourceBlocks = new Map(source.blocks.map((block) => [block.label, block]));
  }

  translate(): void {
    this.receiveParameters();
    const first = this.reach(this.source.blocks[0].label);
    for (const reached of this.reached.values()) this.translateBlock(reached);
    this.context.prologue.jump(first.block);
  }

  private receiveParameters(): void {
    const { context } = this;
    const { prologue, module } = context;
    const { entry } = prologue.func;
    const resultType = context.declarations.type(this.source.definition.type);
    if (returnsThroughMemory(resultType)) this.resultPointer = entry.addParameter('private*');
    for (const { result: id } of this.source.parameters) {
      const values: Value[] = carrierTypes(context.typeOf(id)).map((type) => entry.addParameter(type));
      const copied = copiedPointee(context.declarations, id);
      if (copied && values[0].type === 'private*' && !module.hasAttribute(id, FunctionParameterAttribute.NoWrite)) {
        const stated = statedAlignment(module, id) ?? copied.alignment;
        const copy = allocate(prologue, { size: copied.size, alignment: Math.max(stated, copied.alignment) });
        copyBytes(
          prologue,
          copy,
          { pointer: values[0], alignment: Math.min(stated, copied.alignment) },
          copied.size,
          copied,
        );
        values[0] = copy.pointer;
      }
      context.define(id, values);
    }
  }

  private reach(label: number): Reached {
    const known = this.reached.get(label);
    if (known) return known;
    const source = this.sourceBlocks.get(label)!;
    const block = this.context.builder.func.addBlock();
    const phis = source.instructions
      .filter(({ opcode }) => opcode === Op.Phi)
      .map((phi) => this.receivePhi(phi, block));
    const reached = { source, block, phis };
    this.reached.set(label, reached);
    return reached;
  }

  private receivePhi({ result, operands }: SpirvInstruction, block: Block): Phi {
    const type = this.context.typeOf(result);
    const sources = new Map<number, number>();
    for (let index = 0; index < operands.length; index += 2) sources.set(operands[index + 1], operands[index]);
    const parameters = carrierTypes(type).map((carrier) => block.addParameter(carrier));
    this.context.linker.charge(parameters.length * sources.size);
    return { result, type, parameters, sources };
  }

  private translateBlock({ source, block, phis }: Reached): void {
    const { context } = this;
    context.builder.block = block;
    // A large value that comes round a loop lies in memory that the next turn overwrites, so the phi takes a copy. It
    // takes two steps, because one phi's source may be another's copy.
    const keep = (type: SpirvType, values: Value[]): Value[] =>
      isLarge(type) ? loadValue(context.builder, type, placeOfLarge(type, values)) : values;
    const staged = phis.map(({ type, parameters }) => keep(type, parameters));
    for (const [index, { result, type }] of phis.entries()) context.define(result, keep(type, staged[index]));

    const hasOddWidths = context.module.capabilities.has(Capability.ArbitraryPrecisionIntegersALTERA);
    const lines = sourceLinesOf(context.module);
    for (const instruction of source.instructions.slice(0, -1)) {
      if (instruction.opcode === Op.Phi) continue;
      context.builder.currentLine = lines.has(instruction) ? () => lines.get(instruction) : undefined;
      const typed = context.declarations.typed(instruction);
      const values = hasOddWidths ? performWithOddWidths(context, typed) : context.perform(typed);
      if (instruction.result) context.define(instruction.result, values);
    }
    this.terminate(source.label, source.instructions.at(-1)!);
  }

  private edge(from: number, to: number): Edge {
    const { block, phis } = this.reach(to);
    return { target: block, args: phis.flatMap(({ sources }) => this.context.carriers(sources.get(from)!)) };
  }

  private jump(from: number, to: number): void {
    const { target, args } = this.edge(from, to);
    this.context.builder.jump(target, args);
  }

  private terminate(label: number, terminator: SpirvInstruction): void {
    const { context } = this;
    const { builder } = context;
    const [first, second, third] = terminator.operands;
    switch (terminator.opcode) {
      case Op.Branch:
        this.jump(label, first);
        break;
      case Op.BranchConditional:
        if (second === third) this.jump(label, second);
        else builder.branch(context.scalar(first), this.edge(label, second), this.edge(label, third));
        break;
      case Op.Switch:
        this.switch(label, terminator);
        break;
      case Op.Return:
        builder.return();
        break;
      case Op.ReturnValue:
        this.returnValue(first);
        break;
      default:
        builder.exit();
    }
  }

  private returnValue(id: number): void {
    const { builder } = this.context;
    const type = this.context.typeOf(id);
    const values = this.context.values(id);
    if (this.resultPointer)
      storeValue(builder, type, { pointer: this.resultPointer, alignment: type.alignment }, values);
    builder.return(this.resultPointer ? undefined : values[0]);
  }

  private switch(label: number, terminator: SpirvInstruction): void {
    const { builder, module } = this.context;
    const [selectorId, otherwise] = terminator.operands;
    const selector = this.context.scalar(selectorId);
    const width = widthOf(this.context.typeOf(selectorId));
    const cases = switchCases(terminator, module.definitions)
      .filter(([, target]) => target !== otherwise)
      .map(([value, target]) => ({ value: new Constant(selector.type, BigInt.asUintN(width, value)), target }))
      .sort((a, b) => (a.value.value < b.value.value ? -1 : 1));

    // Each target is entered through one block, so that its phis' values are passed once however many cases lead there.
    const start = builder.block;
    const gates = new Map<number, Block>();
    for (const target of new Set([...cases.map((each) => each.target), otherwise])) {
      builder.block = builder.func.addBlock();
      gates.set(target, builder.block);
      this.jump(label, target);
    }

    const dispatch = (block: Block, choices: typeof cases): void => {
      builder.block = block;
      if (choices.length === 0) {
        builder.jump(gates.get(otherwise)!);
        return;
      }
      const rest = builder.func.addBlock();
      const middle = choices.length > MOST_CASES_IN_A_ROW ? choices.length >> 1 : 0;
      const { value, target } = choices[middle];
      const taken = middle > 0 ? builder.func.addBlock() : gates.get(target)!;
      builder.branch(builder.op(middle > 0 ? 'slt' : 'eq', selector, value), taken, rest);
      if (middle > 0) dispatch(taken, choices.slice(0, middle));
      dispatch(rest, choices.slice(middle || 1));
    };
    dispatch(start, cases);
  }
}

export function translateFunction(linker: Linker, { declarations, id, func, contracts }: PendingFunction): void {
  const context = new Context(linker, declarations, func, contracts, HANDLERS);
  new FunctionTranslator(context, declarations.module.functions.get(id)!).translate();
}
