import { dropParameters, replaceUses } from '../edit.js';
import { evaluate } from '../evaluate.js';
import type { FlowGraph, IncomingEdge } from '../flow-graph.js';
import { type Block, Constant, type Edge, type Func, Instruction, integerOf, sameValue, type Value } from '../ir.js';

/** After this many wrong guesses, all guessing stops, which keeps the time linear. */
const MAX_ATTEMPTS = 6;

/**
 * Finds the edges that can be taken and the values that only repeat another. It guesses that each loop parameter keeps
 * the value that it enters with, and tries again without the guesses that the back edges prove wrong.
 */
class Propagation {
  readonly known = new Map<Value, Value>();
  readonly taken = new Set<Edge>();
  private readonly varying = new Set<Value>();
  private readonly graph: FlowGraph;
  private readonly backEdges: IncomingEdge[];

  constructor(graph: FlowGraph) {
    this.graph = graph;
    this.backEdges = graph.order.flatMap((block) => graph.backEdges(block));
    this.findWrongGuesses((arg) => !isComputedNumber(arg));
    for (let attempt = 1; ; attempt++) {
      this.sweep();
      const before = this.varying.size;
      this.findWrongGuesses((arg, parameter, edge) => {
        const isGuessed = this.taken.has(edge) && this.known.has(parameter);
        return !isGuessed || sameValue(this.valueOf(arg), this.valueOf(parameter));
      });
      if (this.varying.size === before) return;
      if (attempt === MAX_ATTEMPTS) this.findWrongGuesses(() => false);
    }
  }

  private valueOf(value: Value): Value {
    return this.known.get(value) ?? value;
  }

  private findWrongGuesses(mayHold: (arg: Value, parameter: Value, edge: Edge) => boolean): void {
    for (const { edge } of this.backEdges) {
      for (const [index, parameter] of edge.target.parameters.entries()) {
        if (!mayHold(edge.args[index], parameter, edge)) this.varying.add(parameter);
      }
    }
  }

  private sweep(): void {
    this.known.clear();
    this.taken.clear();
    for (const block of this.graph.order) {
      if (!this.enter(block)) continue;
      if (this.known.size > 0) for (const instruction of block.instructions) this.visit(instruction);
      const { kind, operands, edges } = block.terminator;
      const condition = kind === 'branch' ? integerOf(this.valueOf(operands[0])) : undefined;
      if (condition !== undefined) this.taken.add(edges[condition ? 0 : 1]);
      else for (const edge of edges) this.taken.add(edge);
    }
  }

  /** Says whether the block can be reached. */
  private enter(block: Block): boolean {
    const incoming = this.graph.incoming(block);
    if (incoming.length === 0) return true;
    // A cycle with several entries may be entered where this sweep has yet to look, so nothing is assumed of it.
    if (this.graph.backEdges(block).some(({ source }) => !this.graph.dominates(block, source))) return true;
    const taken = incoming.filter(({ edge }) => this.taken.has(edge));
    if (taken.length === 0) return false;
    for (const [index, parameter] of block.parameters.entries()) {
      if (this.varying.has(parameter)) continue;
      const first = this.valueOf(taken[0].edge.args[index]);
      if (taken.every(({ edge }) => sameValue(this.valueOf(edge.args[index]), first))) this.known.set(parameter, first);
    }
    return true;
  }

  private visit(instruction: Instruction): void {
    if (!instruction.operands.some((operand) => this.known.has(operand))) return;
    const { op, type } = instruction;
    const operands = instruction.operands.map((operand) => this.valueOf(operand));
    let value: Value | undefined;
    if (operands.every((operand) => operand instanceof Constant)) {
      value = evaluate(op, type, operands);
    } else if (op === 'select' && operands[0] instanceof Constant) {
      value = operands[operands[0].value ? 1 : 2];
    } else if (type === 'bool' && (op === 'and' || op === 'or')) {
      const [constant, other] = operands[0] instanceof Constant ? operands : operands.toReversed();
      if (constant instanceof Constant) value = (constant.value === 1n) === (op === 'and') ? other : constant;
    }
    if (value) this.known.set(instruction, value);
  }
}

/** A number that a loop computes is hardly ever the one that it started with, so guessing so would only cost a sweep. */
function isComputedNumber(value: Value): boolean {
  return value instanceof Instruction && value.type !== 'bool' && value.op !== 'select';
}

/** Decides branches, drops what they cut off, and replaces block parameters that always get the same value. */
export function propagateValues(func: Func, graph: FlowGraph): boolean {
  const { known, taken } = new Propagation(graph);
  let changed = known.size > 0;
  const reached = new Set([func.entry]);
  for (const block of reached) {
    const edges = block.terminator.edges.filter((edge) => taken.has(edge));
    if (edges.length < block.terminator.edges.length) {
      block.terminator = { kind: 'jump', operands: [], edges };
      changed = true;
    }
    for (const { target } of edges) reached.add(target);
  }
  changed ||= reached.size < func.blocks.length;
  func.blocks = graph.order.filter((block) => reached.has(block));
  if (known.size === 0) return changed;
  replaceUses(func, known);
  dropParameters(func, (parameter) => known.has(parameter));
  for (const block of func.blocks) block.instructions = block.instructions.filter((value) => !known.has(value));
  return true;
}
