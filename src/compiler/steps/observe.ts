/** Makes a kernel report each access and each synchronisation, so that the host can find races and overruns. */
import {
  type AccessSite,
  type Observations,
  type ObservedObject,
  type ObservedSite,
  ObservedSpace,
  UNKNOWN_OBJECT,
} from '../../core/observations.js';
import type { Signature } from '../../core/signature.js';
import { typeFromDescription } from '../../core/structs.js';
import { accessBytes, isAccess } from '../../ir/analysis/accesses.js';
import { addSources } from '../../ir/analysis/slices.js';
import { Builder } from '../../ir/builder.js';
import { instructionsOf } from '../../ir/edit.js';
import { FlowGraph } from '../../ir/flow-graph.js';
import { linearLocalId } from '../../ir/ids.js';
import { Constant, type Func, Global, Instruction, type Parameter, sourceOf, type Value } from '../../ir/ir.js';
import { bitsOf, integerOfBits, isPointer } from '../../ir/types.js';

/** The object that a pointer comes from, as an i32, and its distance from that object's start, as an i64. */
type Provenance = readonly [object: Value, offset: Value];

const i32 = (value: number) => new Constant('i32', value);
const START = new Constant('i64', 0);
const UNKNOWN: Provenance = [i32(UNKNOWN_OBJECT), START];
const NO_ACCESS = Array<Value>(8).fill(i32(0));

/**
 * An update, or a loop around a compare-and-exchange, starts from a plain load whose value is checked atomically. Such a
 * load is no race, unless its value has already been stored by then, as in `out[n[0]] = v; n[0]++`.
 */
function findGuesses(graph: FlowGraph): Set<Value> {
  const guesses = new Set<Value>();
  const passes = (value: Value) => !(value instanceof Instruction) || value.effect === 'pure';
  const stored = new Set<Value>();
  for (const { op, operands } of instructionsOf(graph.order)) {
    if (op === 'store') for (const operand of operands) stored.add(operand);
    if (op !== 'update' && op !== 'compareExchange') continue;
    addSources(stored, graph, passes);
    for (const source of addSources(new Set([operands[1]]), graph, passes)) {
      if (!stored.has(source)) guesses.add(source);
    }
  }
  return guesses;
}

function describeParameter(func: Func, part: Parameter, signature: Signature | undefined): ObservedObject | undefined {
  const { kind, index, name } = sourceOf(func, part);
  if (kind === 'value') return undefined;
  const role = signature?.parameters[index];
  // The print buffer is the runtime's own, and a launch gives no extent for it.
  if (role?.role === 'print') return undefined;
  if (role?.role === 'local') return { name: 'a local array', parameter: index, elementBytes: role.elementBytes };
  const argument = role && 'argument' in role ? role.argument : index;
  const declared = role?.role === 'address' ? signature!.args[argument] : undefined;
  return {
    name: `argument ${argument}${name ? ` (${name})` : ''}`,
    parameter: index,
    elementBytes: declared && typeFromDescription(declared.type).size,
  };
}

class Instrumenter implements Observations {
  readonly sites: ObservedSite[] = [];
  readonly objects: ObservedObject[] = [];
  readonly #signature: Signature | undefined;
  readonly #provenances = new Map<Value, Provenance>();
  readonly #guesses: Set<Value>;
  readonly #builder: Builder;

  constructor(func: Func, signature: Signature | undefined) {
    const graph = new FlowGraph(func);
    this.#signature = signature;
    this.#guesses = findGuesses(graph);
    this.#builder = new Builder(func);
    for (const part of func.parameters.filter(({ type }) => isPointer(type))) {
      const object = describeParameter(func, part, signature);
      if (object) this.#addObject(part, object);
    }
    const joins = graph.order.slice(1);
    for (const block of joins) {
      for (const pointer of block.parameters.filter(({ type }) => isPointer(type))) {
        this.#provenances.set(pointer, [block.addParameter('i32'), block.addParameter('i64')]);
      }
    }
    for (const block of graph.order) {
      this.#builder.block = block;
      for (const instruction of block.instructions.splice(0)) this.#visit(instruction);
      for (const { args } of block.terminator.edges) {
        args.push(...args.filter(({ type }) => isPointer(type)).flatMap((pointer) => this.#provenanceOf(pointer)));
      }
    }
  }

  #addObject(pointer: Value, object: ObservedObject): void {
    this.#provenances.set(pointer, [i32(this.objects.push(object) - 1), START]);
  }

  #provenanceOf(pointer: Value): Provenance {
    if (pointer instanceof Global && !this.#provenances.has(pointer)) {
      // The names of a TypeScript kernel's variables are the compiler's own.
      const name = this.#signature ? '' : ` ${pointer.name}`;
      const kind = pointer.type === 'local*' ? 'local array' : 'variable';
      this.#addObject(pointer, { name: name ? `the ${kind}${name}` : `a ${kind}`, bytes: pointer.size });
    }
    return this.#provenances.get(pointer) ?? UNKNOWN;
  }

  /** An access is reported before it is made, and a barrier once it has been passed. */
  #visit(instruction: Instruction): void {
    const { op, attributes, block } = instruction;
    if (isAccess(instruction)) this.#observeAccess(instruction);
    block.instructions.push(instruction);
    if (isPointer(instruction.type)) this.#follow(instruction);
    if (op === 'fence') this.#observe({ kind: 'fence' }, NO_ACCESS);
    if (op === 'barrier' || (op === 'collective' && !attributes.optional)) {
      const kind = attributes.scope === 'subgroup' ? 'subgroupBarrier' : 'groupBarrier';
      this.#observe({ kind, isLocalOnly: attributes.space === 'local' }, NO_ACCESS);
    }
  }

  #follow(pointer: Instruction): void {
    const builder = this.#builder;
    const { op, operands, attributes } = pointer;
    if (op === 'alloca') this.#addObject(pointer, { name: 'a private array', bytes: attributes.size! });
    if (op === 'spaceCast') this.#provenances.set(pointer, this.#provenanceOf(operands[0]));
    if (op === 'offset') {
      const [object, offset] = this.#provenanceOf(operands[0]);
      this.#provenances.set(pointer, [object, builder.op('add', offset, operands[1])]);
    }
    if (op === 'select') {
      const [a, b] = operands.slice(1).map((each) => this.#provenanceOf(each));
      const choose = (part: number) => builder.op('select', operands[0], a[part], b[part]);
      this.#provenances.set(pointer, [choose(0), choose(1)]);
    }
  }

  #kindOf(access: Instruction): AccessSite['kind'] {
    const { op, attributes } = access;
    if (op === 'load') return attributes.volatile || this.#guesses.has(access) ? 'atomicRead' : 'read';
    if (op === 'store') return attributes.volatile ? 'atomicWrite' : 'write';
    return attributes.atomic === 'load' ? 'atomicRead' : 'atomicWrite';
  }

  #observeAccess(access: Instruction): void {
    const builder = this.#builder;
    const { op, operands, attributes } = access;
    const [pointer] = operands;
    const [object, offset] = this.#provenanceOf(pointer);
    // Taking a private address would keep that memory from being laid out by lanes.
    const address = pointer.type === 'private*' ? START : builder.op('pointerToInt', pointer);
    const value = op === 'store' ? builder.reinterpret(operands[1], integerOfBits(bitsOf(operands[1].type))) : START;
    this.#observe(
      { kind: this.#kindOf(access), bytes: accessBytes(access), line: attributes.line, releases: attributes.ordered },
      [object, ...this.#halves(offset), this.#spaceOf(pointer), ...this.#halves(address), ...this.#halves(value)],
    );
  }

  #halves(value: Value): Value[] {
    const builder = this.#builder;
    const wide = builder.resize(value, 'i64', false);
    return [wide, builder.op('lshr', wide, 32)].map((half) => builder.resize(half, 'i32', false));
  }

  #spaceOf(pointer: Value): Value {
    const builder = this.#builder;
    return (['local', 'private'] as const).reduce<Value>((otherwise, space) => {
      const code = i32(ObservedSpace[space]);
      if (pointer.type !== 'generic*') return pointer.type === `${space}*` ? code : otherwise;
      return builder.op('select', builder.opWith('inSpace', { space }, pointer), code, otherwise);
    }, i32(ObservedSpace.global));
  }

  #observe(site: ObservedSite, operands: readonly Value[]): void {
    const builder = this.#builder;
    const group = [1, 0].reduce(
      (outer, axis) =>
        builder.op(
          'add',
          builder.op('mul', outer, builder.builtin('groupCount', axis)),
          builder.builtin('groupId', axis),
        ),
      builder.builtin('groupId', 2),
    );
    const who = [builder.resize(group, 'i32', false), linearLocalId(builder, 'i32')];
    builder.emit('observe', 'void', [i32(this.sites.push(site) - 1), ...who, ...operands]);
  }
}

/** The kernel must have no calls left. */
export function observeAccesses(func: Func, signature: Signature | undefined): Observations {
  const { sites, objects } = new Instrumenter(func, signature);
  return { sites, objects };
}
