/** Finds the updates that are exclusive: no other work-item can be updating the same element at the same time. */
import type { Signature } from '../../core/signature.js';
import { isAccess, rootOf } from '../../ir/analysis/accesses.js';
import { Polynomial } from '../../ir/analysis/polynomial.js';
import { Ranges } from '../../ir/analysis/ranges.js';
import { addSources } from '../../ir/analysis/slices.js';
import { instructionsOf } from '../../ir/edit.js';
import { FlowGraph } from '../../ir/flow-graph.js';
import { Constant, type Func, Instruction, isResultOf, Parameter, sourceOf, type Value } from '../../ir/ir.js';
import { Bounds, FIXED_BUILTINS } from '../steps/bounds.js';
import type { Assumptions, Bound, Numeral, Order, Terms } from '../steps/terms.js';
import { arraysOf } from './arrays.js';
import { BoundedForms, type Form, type Unknown } from './bounded-forms.js';
import { type Phase, phasesOf } from './phases.js';
import { Separation } from './separation.js';

/** What a launch must satisfy for some sites to be exclusive. */
interface Proof {
  orders: Order[];
  numerals: Numeral[];
  bounds: Iterable<Bound>;
}

const AXES = [0, 1, 2];
/** A value that is computed from more than this is taken to differ between work-items. */
const MOST_STEPS = 100;

/** The accesses that an update must not meet, unless it is atomic. */
export function isSite(instruction: Instruction): boolean {
  return isAccess(instruction) && instruction.op !== 'load' && instruction.op !== 'store';
}

/** The ids that some access depends on, as their names and axes. Clearing local memory does not count. */
export function findUsedIds(func: Func): Set<string> {
  const clears = ({ op, operands }: Instruction) =>
    op === 'store' && operands[0].type === 'local*' && operands[1] instanceof Constant;
  const accesses = instructionsOf(func.blocks).filter((each) => isAccess(each) && !clears(each));
  const used = [...addSources(new Set<Value>(accesses), new FlowGraph(func), () => true)];
  const builtins = used.filter((value) => isResultOf(value, 'builtin'));
  return new Set(builtins.map(({ attributes: { name, axis } }) => `${name} ${axis}`));
}

/**
 * Under `if (id === 0)`, the optimiser has put 0 in the id's place. This puts the id back, with the stride that it has at
 * another site, by adding a multiple of something that is zero there.
 */
function withFoldedIds(address: Form, others: readonly Form[], findZeros: () => Form[]): Form {
  const isMissing = (unknown: Unknown) => unknown.hasIds && !address.variables.includes(unknown);
  if (!others.some(({ variables }) => variables.some(isMissing))) return address;
  return findZeros().reduce((form, zero) => {
    const id = zero.variables.find(({ hasIds }) => hasIds);
    if (!id || form.variables.includes(id)) return form;
    const [factor] = zero.strideOf(id).monomials;
    const stride = others.find(({ variables }) => variables.includes(id))?.strideOf(id);
    if (!stride?.isShared || stride.monomials.some(({ coefficient }) => coefficient % factor.coefficient !== 0n))
      return form;
    const multiple = stride.monomials.map((each) => ({ ...each, coefficient: each.coefficient / factor.coefficient }));
    return form.plus(zero.times(new Polynomial(multiple)));
  }, address);
}

class Prover {
  readonly graph: FlowGraph;
  private readonly func: Func;
  private readonly signature: Signature;
  private readonly bounds: Bounds;
  private readonly usedIds: ReadonlySet<string>;

  constructor(func: Func, signature: Signature, usedIds: ReadonlySet<string>, terms: Terms) {
    this.func = func;
    this.signature = signature;
    this.graph = new FlowGraph(func);
    this.bounds = new Bounds(func, new Ranges(this.graph), terms);
    this.usedIds = usedIds;
  }

  /** The sites all reach one array. With a `phase` it is in local memory, and only a group's work-items are compared. */
  prove(sites: readonly Instruction[], phase?: Phase): Proof | undefined {
    const forms = new BoundedForms(this.bounds, this.sharedValues(sites, phase));
    const blocks = sites.map(({ block }) => block);
    const separation = new Separation(forms, blocks);
    const isEqual = (name: string, axis: number) =>
      (name === 'groupId' && phase !== undefined) || separation.equal.has(forms.builtin(name, axis)!);
    const assumeRest = () => AXES.map((axis) => this.assumeAlone(axis, isEqual));

    const addresses = sites.map(({ operands, block }) => forms.ofAddress(operands[0], block));
    separation.equate(
      addresses.map((address, at) => withFoldedIds(address, addresses, () => forms.zerosAt(blocks[at]))),
    );
    if (assumeRest().some((orders) => orders?.length !== 0)) {
      const [first, ...others] = blocks.map((block) => forms.zerosAt(block));
      const common = first.filter(({ key }) => others.every((zeros) => zeros.some((zero) => zero.key === key)));
      for (const zero of common) separation.equate(blocks.map(() => zero));
    }
    const orders = assumeRest();
    if (!orders.every((each) => each !== undefined)) return undefined;
    return { orders: orders.flat(), numerals: separation.numerals, bounds: forms.reliedOn };
  }

  /**
   * Where two work-items may differ along an axis, the launch must have only one there. That is asked only if the kernel
   * does not seem to expect more.
   */
  private assumeAlone(axis: number, isEqual: (name: string, axis: number) => boolean): Order[] | undefined {
    const { terms } = this.bounds;
    if (isEqual('globalId', axis)) return [];
    const uses = (name: string) => this.usedIds.has(`${name} ${axis}`) || this.usedIds.has(`globalId ${axis}`);
    const [inLane, inGroup] = [!isEqual('localId', axis), !isEqual('groupId', axis)];
    // Groups are often a single row, in a range that has many.
    if ((inGroup && uses('groupId')) || (inLane && axis === 0 && uses('localId'))) return undefined;
    const isSingle = (size: Bound) => terms.order(size, terms.number(2));
    const extent = this.func.parameters.find((parameter) => {
      const role = this.signature.parameters[sourceOf(this.func, parameter).index];
      return role.role === 'extent' && role.axis === axis;
    });
    if (extent && inLane && inGroup) return [isSingle(terms.argument(this.func, extent)!)];
    const sizes = [...(inLane ? (['localSize'] as const) : []), ...(inGroup ? (['groupCount'] as const) : [])];
    return sizes.map((name) => isSingle(terms.leaf(name, true, axis)));
  }

  private sharedValues(sites: readonly Instruction[], phase: Phase | undefined): (value: Value) => boolean {
    const { graph } = this;
    const isInStep = (parameter: Parameter) => {
      const isLoop = graph.incoming(parameter.block).length === 2 && graph.backEdges(parameter.block).length === 1;
      return isLoop && (phase?.keepsInStep(parameter, sites) ?? false);
    };
    const isSource = (value: Value) => {
      if (value instanceof Parameter) return value.block === this.func.entry || isInStep(value);
      if (!isResultOf(value, 'builtin')) return !(value instanceof Instruction) || value.effect === 'pure';
      return (
        FIXED_BUILTINS.includes(value.attributes.name!) || (value.attributes.name === 'groupId' && phase !== undefined)
      );
    };
    const known = new Map<Value, boolean>();
    return (value) => {
      if (!known.has(value)) {
        let isShared = true;
        let steps = 0;
        addSources(new Set([value]), graph, (source) => {
          isShared &&= steps++ < MOST_STEPS && (known.get(source) ?? isSource(source));
          return isShared && !known.has(source);
        });
        known.set(value, isShared);
      }
      return known.get(value)!;
    };
  }
}

/** Gives the exclusive updates, and adds what a launch must satisfy for that. Their arrays must also lie apart. */
export function findExclusive(
  func: Func,
  signature: Signature,
  usedIds: ReadonlySet<string>,
  terms: Terms,
  assumptions: Assumptions,
): Set<Instruction> {
  const prover = new Prover(func, signature, usedIds, terms);
  const { graph } = prover;
  const sites = instructionsOf(graph.order).filter(isSite);
  const arrays = new Map(sites.map((site) => [site, arraysOf(site.operands[0], graph)]));
  const exclusive = new Set<Instruction>();
  let phases: Phase[] | undefined;
  for (const array of new Set(sites.flatMap((site) => (site.op === 'update' ? arrays.get(site)! : [])))) {
    const reaching = sites.filter((site) => arrays.get(site)!.includes(array));
    if (array.type === 'local*') phases ??= phasesOf(graph);
    const proofs = new Map<Instruction, (Proof | undefined)[]>(reaching.map((site) => [site, []]));
    for (const phase of array.type === 'local*' ? phases! : [undefined]) {
      const rivals = reaching.filter((site) => phase?.instructions.has(site) ?? true);
      if (!rivals.some(({ op }) => op === 'update')) continue;
      const isPlain = rivals.every(({ operands }) => rootOf(operands[0]) === array);
      const proof = isPlain ? prover.prove(rivals, phase) : undefined;
      for (const site of rivals) proofs.get(site)!.push(proof);
    }
    for (const [site, needed] of proofs) {
      if (site.op !== 'update' || !needed.every((proof) => proof !== undefined)) continue;
      exclusive.add(site);
      for (const { orders, numerals, bounds } of needed) assumptions.add(orders, bounds, numerals);
    }
  }
  return exclusive;
}
