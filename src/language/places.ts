/** Writes an address in the terms that a signature has for it: the ids, the parameters and the iteration of one loop. */
import type { ParameterRole, PlaceTerm } from '../core/signature.js';
import { type Arithmetic, Forms } from '../ir/analysis/forms.js';
import { Polynomial, type Variable } from '../ir/analysis/polynomial.js';
import type { FlowGraph } from '../ir/flow-graph.js';
import { Block, Constant, Instruction, isResultOf, Parameter, type Value } from '../ir/ir.js';
import { isInteger } from '../ir/types.js';
import type { Flow } from './flow.js';

export interface Place {
  terms: PlaceTerm[];
  /** The constant that `terms` leaves out. */
  offset: number;
  /** Equal for equal terms of one loop. */
  key: string;
  /** The header of the loop whose iteration is in the terms. */
  loop: Block | undefined;
}

/** One with none of these is beyond what a launch can know. */
interface Factor extends Variable {
  role?: ParameterRole;
  /** It is the global id along this axis, or the iteration of the loop with this header. */
  by?: number | Block;
  /** Of a loop's counter: its start, and its step times the iteration. */
  unrolled?: Form;
}

type Form = Polynomial<Factor>;

const LARGEST_COEFFICIENT = 2n ** 40n;

const sizesOf = ({ monomials }: Form): Form =>
  new Polynomial(monomials.map((each) => (each.coefficient < 0n ? { ...each, coefficient: -each.coefficient } : each)));

/**
 * A launch bounds only the terms that are left at the end. That shows that no step on the way wraps or rounds, as long as
 * no variable has cancelled out. `sizes` is what the form would be if every term had been positive.
 */
function keepsAll(form: Form, sizes: Form): boolean {
  const isModest = sizes.monomials.every(({ coefficient }) => coefficient <= LARGEST_COEFFICIENT);
  return isModest && sizes.minus(sizesOf(form)).variables.length === 0;
}

export class Places extends Forms<Factor> {
  private readonly flow: Flow;
  private count = 0;
  /** By axis. Arrays are in the same place only if a launch gives them the same strides, so all share these. */
  private readonly strides: Factor[] = [];

  constructor(flow: Flow, graph: FlowGraph) {
    super(graph);
    this.flow = flow;
  }

  ofAccess({ operands: [pointer] }: Instruction): Place | undefined {
    // Nothing here depends on the block, so all accesses share the forms of one.
    let form = this.ofAddress(pointer, this.flow.func.entry);
    for (const factor of form.variables) {
      if (!factor.unrolled) continue;
      const sizes = sizesOf(form).replace(factor, sizesOf(factor.unrolled));
      form = form.replace(factor, factor.unrolled);
      if (!keepsAll(form, sizes)) return undefined;
    }
    const [loop, otherLoop] = form.variables.flatMap(({ by }) => (by instanceof Block ? by : []));
    if (otherLoop || form.variables.some(({ role, by }) => !role && by === undefined)) return undefined;
    const offset = form.monomials.find(({ factors }) => factors.length === 0)?.coefficient ?? 0n;
    const { monomials, key } = form.minus(Polynomial.of(offset));
    const terms = monomials.map(({ coefficient, factors }): PlaceTerm => {
      const by = factors.find(({ isShared }) => !isShared)?.by;
      const roles = factors.flatMap(({ role }) => role ?? []);
      return { times: Number(coefficient), factors: roles, by: by instanceof Block ? 'iteration' : by };
    });
    return { terms, offset: Number(offset), key, loop };
  }

  protected newVariable(value: Value): Factor {
    const { func, roles } = this.flow;
    const { name, axis } = isResultOf(value, 'builtin') ? value.attributes : { name: undefined, axis: undefined };
    const isArgument = value instanceof Parameter && value.block === func.entry && isInteger(value.type);
    const id = this.count++;
    const role = isArgument ? roles[func.parameters.indexOf(value)] : undefined;
    if (role?.role === 'stride') this.strides[role.axis] ??= { id, isShared: true, role };
    if (role) return role.role === 'stride' ? this.strides[role.axis] : { id, isShared: true, role };
    if (name === 'globalSize') return { id, isShared: true, role: { role: 'extent', axis: axis! } };
    return { id, isShared: false, by: name === 'globalId' ? axis : undefined };
  }

  protected isExact({ instruction: { type }, kind, operands, result }: Arithmetic<Factor>): boolean {
    const [a, b] = operands.map(sizesOf);
    return (type === 'i64' || type === 'f64') && keepsAll(result, kind === 'times' ? a.times(b) : a.plus(b));
  }

  protected takeApart(value: Value, block: Block): Form | undefined {
    if (value instanceof Constant)
      return Number.isInteger(value.value) ? Polynomial.of(BigInt(value.value)) : undefined;
    if (!(value instanceof Instruction)) return undefined;
    const { op, type, operands } = value;
    // Nothing narrower than 64 bits is computed on, so such an operand is a parameter, and a launch tests its sign.
    const isWidened =
      op === 'sext' || op === 'zext' || (op === 'unsignedToFloat' && type === 'f64' && operands[0].type !== 'i64');
    const isConverted = (op === 'signedToFloat' && type === 'f64') || (op === 'floatToSigned' && type === 'i64');
    return isWidened || isConverted ? this.of(operands[0], block) : undefined;
  }

  protected noteCounter({ block: header }: Parameter, factor: Factor, start: Form, findStep: () => Form): void {
    const step = findStep();
    if (!step.isShared) return;
    factor.unrolled = start.plus(
      step.times(Polynomial.of<Factor>(1n, { id: this.count++, isShared: false, by: header })),
    );
  }
}
