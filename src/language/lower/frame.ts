import type { AnyNode, Identifier, Node } from 'acorn';
import { OffloadError } from '../../core/error.js';
import type { Flow, Path } from '../flow.js';
import { SOURCE_LIMITS } from '../limits.js';
import { readCell } from '../literals.js';
import { isMixed, withTag } from '../mixed.js';
import { classOf, promote } from '../numbers/convert.js';
import { whyConstant } from '../outside/refusals.js';
import type { Binding, Implicit, Scopes } from '../syntax/scopes.js';
import { NESTED_TOO_DEEPLY, refuse, type Source } from '../syntax/source.js';
import { type Cell, type Literal, type Static, UNDEFINED, type Val } from '../values.js';

/** The parsed text of one `kernel`, `func`, plain function or class. */
export interface Program {
  source: Source;
  scopes: Scopes;
  /** It is the body of a `kernel` or a `func`, and so has a `k`. */
  isBody: boolean;
  /** The function itself, in whose scopes its outside names are found. Absent for a body that has none. */
  closure?: object;
  /** The values of its outside names, in place of those that its scopes have. */
  pinned?: ReadonlyMap<string, unknown>;
}

/** Functions hold statements and expressions, which hold functions. The inner ones reach the outer through this. */
export interface Walker {
  evaluate(frame: Frame, node: AnyNode): Val;
  executeAll(frame: Frame, statements: readonly AnyNode[]): void;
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
  /** What a function that is not an arrow shares with the arrows within it. */
  method?: {
    /** The object that it was defined on. `super` is that one's prototype. */
    home?: Literal;
    /** `new.target`. */
    target?: Static;
    /** `super(...)`. */
    start?(args: Val[]): Val;
  };
  /** Of a class. */
  privateKeys?: ReadonlyMap<string, string>;
  /** The name of a class from outside, whose methods are parsed apart from it. */
  self?: { name: string; value: Val };
}

/** One call of a function. Every call is inlined, with variables of its own. */
export class Frame {
  readonly flow: Flow;
  readonly program: Program;
  readonly returns: Path[] = [];
  readonly targets: Target[] = [];
  variables: Variables;

  constructor(flow: Flow, program: Program, variables: Variables) {
    this.flow = flow;
    this.program = program;
    this.variables = variables;
  }

  get method(): Variables['method'] {
    return this.innermost(({ method }) => method);
  }

  /** The first answer that a scope gives, from this one outwards. */
  innermost<T>(find: (scope: Variables) => T | undefined): T | undefined {
    for (let scope: Variables | undefined = this.variables; scope; scope = scope.outer) {
      const found = find(scope);
      if (found !== undefined) return found;
    }
    return undefined;
  }

  /** Runs the work of a call. An error in another function's text also says which call in a body led there. */
  calling<T>(node: Node, work: () => T): T {
    const { flow, program } = this;
    try {
      return flow.assignments.within(node, work);
    } catch (error) {
      if (program.isBody && error instanceof OffloadError && flow.place && flow.place.source !== program.source) {
        flow.place = { source: program.source, node };
        const message = `${error.message}\n${program.source.error(node, 'this call leads there').message}`;
        throw new OffloadError(error.code, message);
      }
      throw error;
    }
  }

  /** Gives a value to `this`, `arguments` or its own name, if a function or a class uses it. */
  imply(node: Node, name: keyof Implicit, value: () => Val): void {
    const binding = this.program.scopes.implicit.get(node)![name];
    if (binding) this.flow.write(this.#cellFor(binding)!, value());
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

  /** Gives a loop's next round its own copy of each variable that an inner function of this round may still see. */
  renew(loop: Node): void {
    const { flow, variables } = this;
    if (!this.program.scopes.declared.get(loop)?.some(({ captured }) => captured)) return;
    const cells = new Map(
      [...variables.cells].map(([binding, { assigned }]): [Binding, Cell] => [binding, { binding, assigned }]),
    );
    for (const [binding, cell] of cells) flow.write(cell, flow.state.get(variables.cells.get(binding)!)!);
    this.variables = { ...variables, cells };
  }

  /** Runs `work`, during which paths may be set aside in `lists`. */
  collecting<T>(lists: Path[][], work: () => T): T {
    this.flow.pending.push(...lists);
    const result = work();
    this.flow.pending.length -= lists.length;
    return result;
  }

  /** Absent for an outside name. */
  cellOf(name: Node): Cell | undefined {
    const binding = this.program.scopes.bindings.get(name);
    return binding && this.#cellFor(binding);
  }

  #cellFor(binding: Binding): Cell | undefined {
    return this.innermost(({ cells }) => cells.get(binding));
  }

  initialise(name: Identifier, value: Val): void {
    const cell = this.cellOf(name) ?? refuse(whyConstant(name.name));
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
