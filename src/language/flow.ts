/** Builds SSA form while the compiler runs a function: it knows what each variable holds on the current path. */

import type { Node } from 'acorn';
import type { ArithmeticSite, FaultSite, ParameterRole, Signature } from '../core/signature.js';
import { checksAccesses } from '../core/source-lines.js';
import { Builder, type Operand } from '../ir/builder.js';
import {
  type Attributes,
  type Block,
  Constant,
  type Func,
  type Global,
  type Instruction,
  type Parameter,
  type Value,
} from '../ir/ir.js';
import { COSTLY, type Operation } from '../ir/operations.js';
import type { FloatType, Type } from '../ir/types.js';
import type { Assignments, Site } from './assignments.js';
import { linkOriginals } from './copies.js';
import { SOURCE_LIMITS } from './limits.js';
import type { Walker } from './lower/frame.js';
import type { Watch } from './outside/watch.js';
import {
  type Candidate,
  commonShape,
  flatten,
  isSame,
  isScalar,
  loopShape,
  rebuild,
  type Shape,
  sameShape,
} from './shapes.js';
import { Sharing } from './sharing.js';
import { byAge, State } from './state.js';
import { lineOf, showLine } from './syntax/lines.js';
import { refuse, type Source } from './syntax/source.js';
import { type Cell, FALSE, type Identity, isLiteral, UNDEFINED, type Val } from './values.js';

/** Control flow that has been left at the end of `block`, to be joined later. It may carry an expression's value. */
export interface Path {
  block: Block;
  state: State;
  value: Val;
}

interface Reconciled {
  /** What each path passes on. */
  args: Value[][];
  /** Takes up the joined state, given a source of the joined arguments, and gives the value that the paths carried. */
  resume(next: (type: Type) => Value): Val;
}

export interface FlowOptions {
  real: FloatType;
  precision?: Attributes['precision'];
  checked: boolean;
  /** The maths library keeps each real in the type that it was declared or cast to. */
  mixesReals?: boolean;
  /** Takes note of what is read from outside the function. */
  watch?: Watch;
}

/** Arms with no more instructions than this, all cheap and pure, become selects. */
const MAX_SPECULATED = 16;
/** A cell counts as this many steps towards the limit, since it takes about that long to make. */
const STEPS_OF_A_CELL = 5;

function isCheap(instructions: readonly Instruction[]): boolean {
  return (
    instructions.length <= MAX_SPECULATED &&
    instructions.every(({ effect, op }) => effect === 'pure' && !COSTLY.has(op))
  );
}

export class Flow extends Builder {
  /** Changes only within the maths library, from one function to the next. */
  real: FloatType;
  readonly precision: Attributes['precision'];
  readonly checked: boolean;
  readonly mixesReals: boolean;
  /** All arithmetic on numbers is done on doubles, as JavaScript does it. */
  readonly inDoubles: boolean;
  /** f32 cannot hold every index, so a real with no fraction is also computed as an exact integer. */
  readonly tracksWholes: boolean;
  readonly walker: Walker;
  readonly watch: Watch | undefined;
  readonly faultSites: FaultSite[] = [];
  readonly prints: Signature['prints'] = [];
  /** What each parameter of a kernel is for. */
  readonly roles: ParameterRole[] = [];
  /** As the body spells them, where it does not destructure. */
  readonly argumentNames: (string | undefined)[] = [];
  /** The local arrays, which start as zeros. */
  readonly locals = new Set<Global>();
  readonly assignments: Assignments;
  readonly sharing = new Sharing();
  /** The structs in memory that a variable has held over a barrier so far. */
  readonly heldOverBarrier = new Set<string>();
  /** The sites whose arrays have been merged where paths meet, and so may outlast a round of a loop. */
  readonly mergedSites = new Set<Site>();
  /** What a loop's variable holds in its first round, where that is a constant. */
  readonly firstValues = new Map<Value, Constant>();
  state = new State();
  /** False after a jump. What is built then goes to a block that nothing leads to. */
  reachable = true;
  /** The paths that wait for the end of each enclosing loop, label and function. */
  readonly pending: Path[][] = [];
  /** Counts towards `SOURCE_LIMITS.steps`. */
  steps = 0;
  /** The levels of syntax that are being compiled, through all calls. */
  depth = 0;
  /** The innermost syntax that is being compiled. */
  place: { source: Source; node: Node } | undefined;
  /** The functions that are being compiled, outermost first. */
  readonly calls: Node[] = [];
  /** The latest id that was given out before the body of the innermost loop. Negative outside any. */
  get loopStart(): number {
    return this.loops.at(-1)?.start ?? -1;
  }
  /** The loops around this point, outermost first. Only one that could be unrolled has a site. */
  readonly loops: { start: number; site: Site | undefined }[] = [];
  #lastId = 0;

  /** The kernel's options do not state `real`. */
  hasDefaultReal = false;

  constructor(func: Func, options: FlowOptions, assignments: Assignments, walker: Walker) {
    super(func);
    this.assignments = assignments;
    this.real = options.real;
    this.precision = options.precision;
    this.checked = options.checked;
    this.walker = walker;
    this.watch = options.watch;
    this.mixesReals = options.mixesReals ?? false;
    this.inDoubles = this.real === 'f64' && !this.mixesReals;
    this.tracksWholes = this.real === 'f32' && !this.mixesReals;
    if (checksAccesses() && !this.mixesReals)
      this.currentLine = () => this.place && showLine(lineOf(this.place.source, this.place.node));
  }

  /** A short source can stand for a vast kernel, so all work that may multiply is counted. */
  spend(steps = 1): void {
    this.steps += steps;
    if (this.steps <= SOURCE_LIMITS.steps) return;
    refuse(
      `with its calls inlined and its lists unrolled, the kernel takes over ${SOURCE_LIMITS.steps} steps to compile, which is the limit. Call its large functions from fewer places, in a loop for instance`,
    );
  }

  override emit(...instruction: Parameters<Builder['emit']>): Value {
    this.spend();
    return super.emit(...instruction);
  }

  /** The kernel's parameter for a role, which is added when it is first asked for. */
  parameter(role: ParameterRole, type: Type): Parameter {
    return this.func.parameters[intern(this.roles, role)] ?? this.func.entry.addParameter(type);
  }

  /** A float operation under the kernel's `math` setting. */
  float(op: Operation, ...operands: Operand[]): Value {
    return this.precision ? this.opWith(op, { precision: this.precision }, ...operands) : this.op(op, ...operands);
  }

  /** For something that exists from the start. */
  nextId(): number {
    return ++this.#lastId;
  }

  /** For something that is made on the current path. */
  newIdentity(): Identity {
    return { id: this.nextId(), birth: this.newCell(UNDEFINED) };
  }

  newCell(value: Val): Cell {
    this.spend(STEPS_OF_A_CELL);
    const cell = {};
    this.state.set(cell, value);
    return cell;
  }

  /** Computing a value can replace `state`, so `state.set(cell, compute())` would write to the old one. */
  write(cell: Cell, value: Val): void {
    this.state.set(cell, value);
  }

  /** Keeps a value that an expression still needs. Joins and stores must see an object then, as they do a variable's. */
  hold(value: Val): Cell {
    const isObject = isLiteral(value) || value.kind === 'reference' || value.kind === 'choice' || 'bases' in value;
    return isObject ? this.newCell(value) : { fixed: value };
  }

  /** Gives a held value as it is now, for the last time. */
  release(held: Cell): Val {
    const value = held.fixed ?? this.state.get(held)!;
    this.state.delete(held);
    return value;
  }

  releaseAll(held: readonly Cell[]): Val[] {
    return held.map((each) => this.release(each));
  }

  /** Ends the work-item with a fault unless `holds`. */
  check(holds: Value, site: FaultSite, detail: () => Value): void {
    if (!this.checked || (holds instanceof Constant && holds.value)) return;
    const [passed, failed] = [this.func.addBlock(), this.func.addBlock()];
    this.branch(holds, passed, failed);
    this.block = failed;
    failed.cold = true;
    const record = this.parameter({ role: 'fault' }, 'global*');
    const line = this.place && lineOf(this.place.source, this.place.node);
    this.emit('fault', 'void', [record, detail()], { site: intern(this.faultSites, { ...site, line }) });
    this.exit();
    this.block = passed;
  }

  /** Ends the work-item with a fault unless `holds`. It is `OVERFLOW` unless a code is given. */
  require(holds: Value, problem: string, code?: ArithmeticSite['code']): void {
    this.check(holds, { problem, code }, () => new Constant('i64', 0));
  }

  /** Ends the work-item where JavaScript would throw. */
  fail(problem: string): void {
    this.require(FALSE, problem, 'KERNEL_FAULT');
    this.stop();
  }

  /** Ends the path after a check that cannot hold. */
  stop(): void {
    this.exit();
    this.leave([]);
  }

  /** What is being compiled may never run with these values: a loop's first round knows too little of the later ones. */
  get mayBeIdle(): boolean {
    return this.loopStart >= 0 || !this.reachable;
  }

  /** Sets the current path aside in `paths`. */
  leave(paths: Path[], value: Val = UNDEFINED): void {
    if (this.reachable) paths.push({ block: this.block, state: this.state, value });
    this.block = this.func.addBlock();
    this.state = this.state.copy();
    this.reachable = false;
  }

  /** Sets aside the path on which `condition` has the value `when`, and goes on with the other. */
  leaveIf(condition: Value, when: boolean, paths: Path[]): void {
    if (!this.reachable) return;
    if (condition instanceof Constant) {
      if (Boolean(condition.value) === when) this.leave(paths);
      return;
    }
    const [leaving, staying] = [this.func.addBlock(), this.func.addBlock()];
    this.branch(condition, when ? leaving : staying, when ? staying : leaving);
    paths.push({ block: leaving, state: this.state.copy(), value: UNDEFINED });
    this.block = staying;
  }

  /** Goes on from the current path and from all of `paths`, and gives the value that they carry. */
  join(paths: readonly Path[], value: Val = UNDEFINED): Val {
    const all = this.reachable ? [...paths, { block: this.block, state: this.state, value }] : paths;
    if (all.length === 0) return value;
    this.#enter(all[0]);
    if (all.length === 1) return all[0].value;
    return this.#meet(all, this.#reconcile(all));
  }

  /** `condition ? whenTrue() : whenFalse()`. */
  fork(condition: Value, whenTrue: () => Val, whenFalse: () => Val): Val {
    if (condition instanceof Constant) return condition.value ? whenTrue() : whenFalse();
    const { block: origin, state, reachable } = this;
    const starts = [this.func.addBlock(), this.func.addBlock()];
    this.branch(condition, starts[0], starts[1]);
    const ends: Path[] = [];
    for (const [at, arm] of [whenTrue, whenFalse].entries()) {
      this.#enter({ block: starts[at], state: state.copy() });
      this.reachable = reachable;
      this.leave(ends, arm());
    }
    if (ends.length < 2) return this.join(ends);
    const { args, resume } = this.#reconcile(ends);
    const isStraight = ends.every(({ block }, at) => block === starts[at] && isCheap(block.instructions));
    if (!isStraight) return this.#meet(ends, { args, resume });
    this.block = origin;
    for (const instruction of starts.flatMap((start) => start.instructions.splice(0))) {
      instruction.block = origin;
      origin.instructions.push(instruction);
    }
    return resume(() => this.op('select', condition, args[0].shift()!, args[1].shift()!));
  }

  select(condition: Value, whenTrue: Val, whenFalse: Val): Val {
    return this.fork(
      condition,
      () => whenTrue,
      () => whenFalse,
    );
  }

  /**
   * Builds a loop that `body` leaves through `pending`. The body is built again until the shapes of the variables at its
   * start agree with those at its end, and it finds no more of the objects at its start to be shared. `assigned` are
   * cells that it is known to assign, which saves a round.
   */
  repeat(assigned: readonly Cell[], body: () => void, site?: Site): void {
    const entry: Path = { block: this.block, state: this.state, value: UNDEFINED };
    const newestAtEntry = this.#lastId;
    const lasts = ({ id, birth, isRemade }: Identity): boolean =>
      birth ? entry.state.has(birth) : !isRemade || id <= newestAtEntry;
    const atEntry = (cell: Cell): Candidate => ({ value: entry.state.get(cell)!, state: entry.state });
    const varying = [...new Set(assigned)]
      .filter((cell) => entry.state.has(cell) && isScalar(atEntry(cell).value))
      .sort(byAge);
    const firstShape = (cell: Cell): Shape => {
      const shape = loopShape(this, cell, [atEntry(cell)], lasts);
      // Arithmetic would make it a double anyway, at the cost of a round for every loop, within those of its outer loops.
      return this.inDoubles && shape.kind === 'integer' ? { kind: 'real', type: 'f64', rounded: false } : shape;
    };
    const firstShapes = () => new Map(varying.map((cell) => [cell, firstShape(cell)]));
    const marks = [this.func.blocks, ...this.pending].map((list) => ({ list, length: list.length }));
    for (let shapes = firstShapes(); ; ) {
      const header = this.func.addBlock();
      this.#enter({ block: header, state: entry.state.copy() });
      for (const [cell, shape] of shapes)
        this.state.set(
          cell,
          rebuild(this, shape, (type) => header.addParameter(type)),
        );
      for (const cell of shapes.keys()) {
        const [first, now] = [atEntry(cell).value, this.state.get(cell)!];
        const isCounter =
          (now.kind === 'real' || now.kind === 'integer') && first.kind === 'known' && Number.isInteger(first.value);
        if (isCounter) this.firstValues.set(now.value, new Constant(now.value.type, first.value as number));
      }
      const atStart = this.state.copy();
      const [newestAtStart, merges] = [this.#lastId, this.sharing.merges.length];
      this.loops.push({ start: newestAtStart, site });
      body();
      this.loops.pop();
      const latch: Path = { block: this.block, state: this.state, value: UNDEFINED };
      const states = this.reachable ? [atStart, latch.state] : [atStart];
      const changed = (cell: Cell): boolean => states.some((state) => !isSame(state.get(cell)!, atEntry(cell).value));
      const discovered = entry.state
        .differences(states)
        .filter((cell) => entry.state.has(cell) && !shapes.has(cell) && changed(cell));
      const widen = (cell: Cell): Shape => {
        const candidates = states.map((state) => ({ value: state.get(cell)!, state }));
        return loopShape(this, cell, [atEntry(cell), ...candidates], lasts);
      };
      varying.push(...discovered);
      // Types that were found while one of these cells was taken for a constant may be wrong, so they start again.
      const next = discovered.length > 0 ? firstShapes() : new Map(varying.map((cell) => [cell, widen(cell)]));
      linkOriginals(this, next.values());
      const isStable = discovered.length === 0 && this.sharing.merges.slice(merges).every((id) => id > newestAtStart);
      if (isStable && varying.every((cell) => sameShape(shapes.get(cell)!, next.get(cell)!))) {
        for (const path of this.reachable ? [entry, latch] : [entry]) {
          this.#enter(path);
          this.jump(header, this.#flattenCells(next));
        }
        this.leave([]);
        return;
      }
      shapes = next;
      for (const { list, length } of marks) list.length = length;
    }
  }

  #enter({ block, state }: Omit<Path, 'value'>): void {
    this.block = block;
    this.state = state;
    this.reachable = true;
  }

  #flattenCells(shapes: ReadonlyMap<Cell, Shape>): Value[] {
    return [...shapes].flatMap(([cell, shape]) => flatten(this, this.state.get(cell)!, shape));
  }

  #meet(paths: readonly Path[], { args, resume }: Reconciled): Val {
    const target = this.func.addBlock();
    for (const [at, { block }] of paths.entries()) new Builder(this.func, block).jump(target, args[at]);
    this.block = target;
    return resume((type) => target.addParameter(type));
  }

  /** Converts what differs between paths to common shapes, on each path. */
  #reconcile(paths: readonly Path[]): Reconciled {
    const result: Cell = {};
    for (const { state, value } of paths) state.set(result, value);
    const onEveryPath = (cell: Cell): boolean => paths.every(({ state }) => state.has(cell));
    const joined = paths[0].state.copy();
    const shapes = new Map<Cell, Shape>();
    for (const cell of joined.differences(paths.map(({ state }) => state))) {
      if (!onEveryPath(cell)) joined.delete(cell);
      const first = joined.get(cell);
      if (!first || paths.every(({ state }) => isSame(state.get(cell)!, first))) continue;
      const candidates = paths.map(({ state }) => ({ value: state.get(cell)!, state }));
      shapes.set(
        cell,
        commonShape(this, candidates, ({ birth }) => !birth || onEveryPath(birth)),
      );
    }
    linkOriginals(this, shapes.values());
    const args = paths.map((path) => {
      this.#enter(path);
      const values = this.#flattenCells(shapes);
      path.block = this.block;
      return values;
    });
    const resume = (next: (type: Type) => Value): Val => {
      this.state = joined;
      for (const [cell, shape] of shapes) joined.set(cell, rebuild(this, shape, next));
      const value = joined.get(result)!;
      joined.delete(result);
      return value;
    };
    return { args, resume };
  }
}

/** The index of each entry of a list, by its JSON. */
const indices = new WeakMap<readonly unknown[], Map<string, number>>();

/** The index of an equal entry of the list, which gains it if there is none. Nothing else may add to the list. */
export function intern<T>(list: T[], entry: T): number {
  const known = indices.get(list) ?? new Map<string, number>();
  indices.set(list, known);
  const text = JSON.stringify(entry);
  if (!known.has(text)) known.set(text, list.push(entry) - 1);
  return known.get(text)!;
}
