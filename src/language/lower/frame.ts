import type { Function as FunctionNode, Identifier, Node } from 'acorn';
import type { Flow, Path } from '../flow.js';
import { SOURCE_LIMITS } from '../limits.js';
import { readCell } from '../literals.js';
import { isMixed, withTag } from '../mixed.js';
import { classOf, promote } from '../numbers/convert.js';
import type { Binding, Scopes } from '../syntax/scopes.js';
import { NESTED_TOO_DEEPLY, refuse, type Source } from '../syntax/source.js';
import { type Cell, UNDEFINED, type Val } from '../values.js';

/** The parsed text of one `kernel` or `func`. */
export interface Program {
  source: Source;
  scopes: Scopes;
}

/** A statement that `break` can leave. Only a loop has `continues`. */
export interface Target {
  labels: readonly string[];
  /** Whether a `break` with no label means it. */
  implicit: boolean;
  breaks: Path[];
  continues?: Path[];
}

/** The cells of one scope, and of those around it. */
export interface Variables {
  cells: ReadonlyMap<Binding, Cell>;
  outer?: Variables;
}

/** One call of a function. Every call is inlined, with variables of its own. */
export class Frame {
  readonly flow: Flow;
  readonly program: Program;
  /** Makes an inner function, which sees the variables that are in scope now. */
  readonly closeOver: (node: FunctionNode) => Val;
  readonly returns: Path[] = [];
  readonly targets: Target[] = [];
  variables: Variables;

  constructor(flow: Flow, program: Program, variables: Variables, close: (frame: Frame, node: FunctionNode) => Val) {
    this.flow = flow;
    this.program = program;
    this.variables = variables;
    this.closeOver = (node) => close(this, node);
  }

  /** Blames `node` for what `work` refuses. */
  at<T>(node: Node, work: () => T): T {
    const { flow, program } = this;
    flow.spend();
    if (++flow.depth > SOURCE_LIMITS.nesting) throw program.source.error(node, NESTED_TOO_DEEPLY);
    const outer = flow.place;
    flow.place = { source: program.source, node };
    const result = program.source.at(node, work);
    flow.place = outer;
    flow.depth--;
    return result;
  }

  /** Runs `work` with fresh cells for what `node` declares. */
  inScope<T>(node: Node, work: () => T): T {
    const { flow, variables: outer } = this;
    const declared = this.program.scopes.declared.get(node) ?? [];
    const cells = declared.map((binding): Cell => {
      const changes = binding.assigned && flow.tracksWholes;
      return { binding, assigned: changes ? flow.assignments.of(binding) : undefined };
    });
    if (cells.length > 0) this.variables = { cells: new Map(cells.map((cell) => [cell.binding!, cell])), outer };
    for (const cell of cells) if (cell.binding!.hoisted) flow.write(cell, UNDEFINED);
    const result = work();
    for (const cell of cells) if (!cell.binding!.captured) flow.state.delete(cell);
    this.variables = outer;
    return result;
  }

  /** Runs `work`, during which paths may be set aside in `lists`. */
  collecting<T>(lists: Path[][], work: () => T): T {
    this.flow.pending.push(...lists);
    const result = work();
    this.flow.pending.length -= lists.length;
    return result;
  }

  /** Absent for a global. */
  cellOf(name: Identifier): Cell | undefined {
    const binding = this.program.scopes.bindings.get(name);
    if (!binding) return undefined;
    let scope: Variables | undefined = this.variables;
    while (scope && !scope.cells.has(binding)) scope = scope.outer;
    return scope?.cells.get(binding);
  }

  initialise(name: Identifier, value: Val): void {
    const cell = this.cellOf(name) ?? refuse(`\`${name.name}\` cannot be assigned`);
    if (value.kind === 'array' && value.unnamed) {
      value.site = { ...value.site, array: `${value.site.array} ${name.name}` };
      value.unnamed = false;
    }
    this.flow.write(cell, this.#asHeldBy(cell, value));
  }

  assign(name: Identifier, value: Val): void {
    const cell = this.cellOf(name);
    if (cell?.binding?.constant) refuse(`\`${name.name}\` is a const. Declare it with let`);
    if (cell && !this.flow.state.has(cell)) readCell(this.flow, cell);
    this.initialise(name, value);
  }

  #asHeldBy({ assigned }: Cell, value: Val): Val {
    if (!assigned) return value;
    const { flow } = this;
    const isRealConstant =
      value.kind === 'known' &&
      typeof value.value === 'number' &&
      classOf(flow, { ...value, value: value.value }) === 'real';
    if (value.kind === 'real' || isRealConstant) flow.assignments.note(assigned, 'real');
    if (value.kind !== 'integer') return value;
    flow.assignments.note(assigned, 'integer');
    if (!assigned.real) return value;
    return isMixed(value) ? withTag(promote(flow, value), value.tag) : promote(flow, value);
  }
}
