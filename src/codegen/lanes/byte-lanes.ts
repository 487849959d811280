/**
 * Computes in lanes of one byte what only ends in a store of bytes. A variable that can have one gets a twin, which holds
 * the low byte of each lane and is assigned wherever the variable is. `tidy` drops whichever form goes unused.
 */
import type { Operation } from '../../ir/operations.js';
import { UNSIGNED_FORMS } from '../../ir/rules/choices.js';
import {
  type Compute,
  type LaneFunction,
  type Load,
  literal,
  type Operand,
  type Statement,
  type Store,
  type Variable,
  variable,
} from './code.js';
import { tidy } from './tidy.js';
import { findAssignments, forEachStatement, rewriteStatements, targetOf } from './walk.js';

/** The low byte of the result depends only on the low bytes of the operands. */
const WRAPPING: ReadonlySet<string> = new Set(['copy', 'select', 'add', 'sub', 'and', 'or', 'xor']);

/** These need operands that fit a byte, for which signed and unsigned order agree. */
const EXTREMES: ReadonlySet<string> = new Set(['umin', 'smin', 'umax', 'smax']);
const COMPARES: ReadonlySet<string> = new Set(['eq', 'ne', 'ult', 'slt', 'ule', 'sle']);

/** The result fits a byte if the operands do. */
const CLOSED: ReadonlySet<string> = new Set(['copy', 'splat', 'select', 'or', 'xor', ...EXTREMES]);

type Test = (operand: Operand) => boolean;

const unsigned = (op: Compute['op']) => UNSIGNED_FORMS[op as Operation] ?? op;
const valuesOf = ({ op, operands }: Compute): Operand[] => (op === 'select' ? operands.slice(1) : operands);

function movesWhole({ address, stride, bytes }: Load | Store): boolean {
  return bytes === 1 && !address.vector && Math.abs(stride) === 1;
}

/** As bytes, or as one value for all lanes. */
function loadsCheaply(load: Statement): boolean {
  if (load.kind !== 'load' || load.volatile) return false;
  return movesWhole(load) || (load.stride === 0 && !load.address.vector && !load.table);
}

/** Finds the largest set of i32 variables all of whose assignments pass a test, where the test may assume that set. */
function greatestSet(
  assignments: ReadonlyMap<Variable, readonly Statement[]>,
  admits: (value: bigint) => boolean,
  passes: (assignment: Statement, has: Test, all: readonly Statement[]) => boolean,
): Test {
  const members = new Set([...assignments.keys()].filter(({ element }) => element === 'i32'));
  const has: Test = (operand) =>
    operand.kind === 'literal' ? operand.step === 0n && admits(operand.value as bigint) : members.has(operand);
  for (let before = Infinity; members.size < before; ) {
    before = members.size;
    for (const member of members) {
      const all = assignments.get(member)!;
      if (!all.every((assignment) => passes(assignment, has, all))) members.delete(member);
    }
  }
  return has;
}

function givesByte(assignment: Statement, fits: Test): boolean {
  if (assignment.kind !== 'compute') return assignment.kind === 'load' && assignment.bytes === 1;
  if (assignment.op === 'and') return assignment.operands.some(fits);
  return CLOSED.has(assignment.op) && valuesOf(assignment).every(fits);
}

class Narrower {
  private readonly assignments: Map<Variable, Statement[]>;
  /** Whether it is always from 0 to 255. */
  private readonly fits: Test;
  private readonly hasTwin: Test;
  private readonly twins = new Map<Operand, Variable>();
  /** The bits of the conditions that come in that form. */
  private readonly masks = new Map<Operand, Variable>();

  constructor(func: LaneFunction) {
    this.assignments = findAssignments(func.body);
    this.fits = greatestSet(this.assignments, (value) => value >= 0n && value < 256n, givesByte);
    this.hasTwin = greatestSet(this.assignments, () => true, this.canNarrow.bind(this));
  }

  private canNarrow(assignment: Statement, hasTwin: Test, all: readonly Statement[]): boolean {
    if (!targetOf(assignment)!.vector) return false;
    // A gather may be the slow path beside a load that moves whole.
    if (assignment.kind !== 'compute') return all.some(loadsCheaply);
    const { op } = assignment;
    if (EXTREMES.has(op)) return assignment.operands.every((operand) => hasTwin(operand) && this.fits(operand));
    return op === 'splat' || (WRAPPING.has(op) && valuesOf(assignment).every(hasTwin));
  }

  rewritten(statement: Statement): Statement[] {
    if (statement.kind === 'store') return this.rewriteStore(statement);
    if (statement.kind !== 'load' && statement.kind !== 'compute') return [statement];
    const { target } = statement;
    if (statement.kind === 'compute' && target.element === 'bool') return [statement, ...this.maskOf(statement)];
    if (!this.hasTwin(target)) return [statement];
    if (statement.kind === 'compute') return [statement, ...this.narrowed(statement)];
    const twin = this.twinOf(target);
    return [statement, movesWhole(statement) ? { ...statement, target: twin } : compute(twin, 'trunc', [target])];
  }

  /** Other stores take the twin too, or a slow path would keep the wide form alive on the fast one. */
  private rewriteStore(store: Store): Statement[] {
    if (store.bytes !== 1 || !store.value.vector || !this.hasTwin(store.value)) return [store];
    const twin = this.narrow(store.value);
    if (movesWhole(store)) return [{ ...store, value: twin }];
    const wide = variable('i32', true);
    return [compute(wide, 'zext', [twin]), { ...store, value: wide }];
  }

  private narrowed(statement: Compute): Compute[] {
    const { op, target, operands } = statement;
    const twin = this.twinOf(target);
    if (op === 'splat') return [compute(twin, op, operands)];
    const values = valuesOf(statement).map((value) => this.narrow(value));
    if (op !== 'select') return [compute(twin, unsigned(op), values)];
    const [condition] = operands;
    const ready = condition.vector ? this.masks.get(condition) : condition;
    if (ready) return [compute(twin, op, [ready, ...values])];
    const bits = variable('i32', false);
    return [compute(bits, 'bits', [condition]), compute(twin, op, [bits, ...values])];
  }

  private maskOf({ op, target, operands }: Compute): Compute[] {
    const comparesBytes = COMPARES.has(op) && operands.every((operand) => this.hasTwin(operand) && this.fits(operand));
    if (!target.vector || this.assignments.get(target)!.length > 1 || !(comparesBytes || op === 'expand')) return [];
    const mask = variable('i32', false);
    this.masks.set(target, mask);
    if (op === 'expand') return [compute(mask, 'copy', operands)];
    const bytes = operands.map((operand) => this.narrow(operand));
    return [compute(mask, unsigned(op), bytes)];
  }

  private narrow(operand: Operand): Operand {
    return operand.kind === 'literal' ? literal('i8', operand.value, true) : this.twinOf(operand);
  }

  private twinOf(wide: Variable): Variable {
    if (!this.twins.has(wide)) this.twins.set(wide, variable('i8', true));
    return this.twins.get(wide)!;
  }
}

function compute(target: Variable, op: Compute['op'], operands: Operand[]): Compute {
  return { kind: 'compute', target, op, operands };
}

export function narrowToBytes(func: LaneFunction): void {
  let storesBytes = false;
  forEachStatement(func.body, (statement) => {
    storesBytes ||= statement.kind === 'store' && movesWhole(statement);
  });
  if (!storesBytes) return;
  const narrower = new Narrower(func);
  rewriteStatements(func.body, (statement) => narrower.rewritten(statement));
  tidy(func);
}
