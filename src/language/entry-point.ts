/** Turns a definition into an IR function: its parameters, and what comes before its body. */

import type { KernelParameter } from '../core/parameters.js';
import { type ParameterRole, SIGNATURE_VERSION, type Signature } from '../core/signature.js';
import { type ArgumentType, describeType, type ElementType } from '../core/types.js';
import { rangesWithAccumulators } from '../ir/analysis/accumulators.js';
import { Builder } from '../ir/builder.js';
import { expandInstructions, forEachUseList } from '../ir/edit.js';
import { FlowGraph, reversePostOrder } from '../ir/flow-graph.js';
import { Func, type Parameter, type Value } from '../ir/ir.js';
import { applyRanges } from '../ir/passes/apply-ranges.js';
import { findIntegers } from '../ir/passes/find-integers.js';
import { narrowByRange, narrowByUse } from '../ir/passes/narrow.js';
import { narrowFloats } from '../ir/passes/narrow-floats.js';
import { removeRedundancy, runStage } from '../ir/passes/optimise.js';
import { bytesOf, isFloat, isPointer } from '../ir/types.js';
import { plainOf } from './arrays/plain.js';
import { Assignments, Restart } from './assignments.js';
import { synchronises } from './barriers/control-flow.js';
import { keepBarriersWhole } from './barriers/keep-whole.js';
import { clearLocalArrays, sourcesOfLength } from './context/local-arrays.js';
import { pictureArgument, samplerArgument } from './context/pictures.js';
import { type Definition, runBody } from './definition.js';
import { fromStorage, storageOf } from './elements.js';
import { Flow, type FlowOptions } from './flow.js';
import { findInPlace, markInputsReadOnly } from './in-place.js';
import { makeStruct } from './literals.js';
import { evaluate } from './lower/expressions.js';
import { executeAll } from './lower/statements.js';
import { markUpdates } from './updates/mark.js';
import { integer, type Val } from './values.js';

/** No array is longer, so an index times the size of an element cannot wrap. */
const MAX_LENGTH = 2n ** 48n;

export function valueArgument(flow: Flow, type: ElementType, argument: number, offset: number): Val {
  if (type.kind === 'scalar') {
    return fromStorage(flow, type, flow.parameter({ role: 'value', argument, offset }, storageOf(type)));
  }
  const fieldAt = (key: string, field: ElementType): Val =>
    valueArgument(flow, field, argument, offset + type.offsets[key]);
  if (!type.element) return makeStruct(flow, type, fieldAt);
  const items = Object.entries(type.fields).map(([key, field]) => fieldAt(key, field));
  return flow.assignments.within(type, () => plainOf(flow, items));
}

function countParameter(flow: Flow, role: ParameterRole): Parameter {
  const count = flow.parameter(role, 'i64');
  count.range = [0n, MAX_LENGTH];
  return count;
}

export function argumentsOf(flow: Flow, { args, program }: Definition): Val[] {
  return args.map((type, argument) => {
    const parameter = program.source.root.params[argument + 1];
    if (parameter?.type === 'Identifier') flow.argumentNames[argument] = parameter.name;
    const name = flow.argumentNames[argument] ? ` (${flow.argumentNames[argument]})` : '';
    if (type.kind === 'picture') return pictureArgument(flow, type, argument, `argument ${argument}${name}`);
    if (type.kind === 'sampler') return samplerArgument(flow, argument, `argument ${argument}${name}`);
    if (type.kind !== 'array') return valueArgument(flow, type, argument, 0);
    const pointer = flow.parameter({ role: 'address', argument }, 'global*');
    const site = { array: `argument ${argument}${name}`, length: { argument } };
    const clamping = type.element.name === 'u8' ? ({ role: 'clamps', argument } as const) : undefined;
    const flat = { ...type, id: flow.nextId(), pointer, site, clamping };
    if (!type.rank) return { ...flat, length: integer(countParameter(flow, { role: 'length', argument })) };
    const [[length, ...innerSizes], strides] = (['size', 'stride'] as const).map((role) =>
      Array.from({ length: type.rank! }, (_, axis) => countParameter(flow, { role, argument, axis })),
    );
    const firstAxis = { ...site, length: { argument, axis: 0 } };
    return { ...flat, length: integer(length), axes: { innerSizes, strides }, site: firstAxis };
  });
}

/** Runs `build` in a new function, after an empty entry block. */
export function lower(name: string, options: FlowOptions, build: (flow: Flow) => void): Flow {
  const assignments = new Assignments();
  for (let steps = 0; ; ) {
    assignments.stale = false;
    const flow = new Flow(new Func(name), options, assignments, { evaluate, executeAll });
    flow.steps = steps;
    const body = flow.func.addBlock();
    flow.jump(body);
    flow.block = body;
    try {
      build(flow);
    } catch (error) {
      if (!(error instanceof Restart)) throw error;
    }
    flow.func.blocks = reversePostOrder(flow.func.entry);
    if (!assignments.stale) return flow;
    steps = flow.steps;
  }
}

/** Compiles a kernel's body to IR. Every error of the language is thrown here. */
export function lowerKernel(name: string, definition: Definition, options: FlowOptions): Flow {
  return lower(name, options, (flow) => {
    runBody(flow, definition, argumentsOf(flow, definition));
    flow.return();
  });
}

export function usedValues(func: Func): Set<Value> {
  const used = new Set<Value>();
  for (const block of func.blocks) {
    forEachUseList(block, (values) => {
      for (const value of values) used.add(value);
    });
  }
  return used;
}

/** The runtime may pad a range to whole groups. This ends the extra work-items, and leaves them out of `globalSize`. */
function guardPadding(flow: Flow, builder: Builder): void {
  const { func } = flow;
  const extents = [0, 1, 2].map((axis) => flow.parameter({ role: 'extent', axis }, 'i64'));
  for (const extent of extents) extent.range = [1n, 2n ** 53n];
  const inside = extents.map((extent, axis) => {
    const position = builder.op('sub', builder.builtin('globalId', axis), builder.builtin('globalOffset', axis));
    return builder.op('ult', position, extent);
  });
  const [body, padding] = [func.addBlock(), func.addBlock()];
  builder.branch(
    inside.reduceRight((a, b) => builder.op('and', a, b)),
    body,
    padding,
  );
  new Builder(func, padding).return();
  builder.block = body;
}

function hidePadding(flow: Flow): void {
  expandInstructions(flow.func, ({ op, attributes: { name, axis } }) => {
    return op === 'builtin' && name === 'globalSize'
      ? flow.parameter({ role: 'extent', axis: axis! }, 'i64')
      : undefined;
  });
}

function addPrologue(flow: Flow, padded: boolean): void {
  const { func } = flow;
  const [body] = func.entry.successors;
  const builder = new Builder(func);
  clearLocalArrays(flow, builder, usedValues(func));
  if (padded) guardPadding(flow, builder);
  builder.jump(body);
  if (padded) hidePadding(flow);
}

function launchParameterOf({ type }: Parameter, declared: ArgumentType | undefined): KernelParameter {
  const size = bytesOf(type);
  if (declared?.kind === 'sampler') return { kind: 'value', size, alignment: size, handle: 'sampler' };
  if (declared?.kind === 'picture')
    return { kind: 'value', size, alignment: size, handle: 'image', dimensions: declared.dimensions };
  if (isPointer(type)) return { kind: type === 'local*' ? 'local' : 'pointer', size, alignment: size };
  return { kind: 'value', size, alignment: size, scalar: isFloat(type) ? 'float' : 'int' };
}

/** Drops the hidden parameters that nothing reads, since each costs time at every launch. */
function dropUnusedParameters({ func, roles }: Flow, args: readonly ArgumentType[]): ParameterRole[] {
  const used = usedValues(func);
  const isKept = roles.map(
    ({ role }, at) => ['address', 'value', 'handle'].includes(role) || used.has(func.parameters[at]),
  );
  // A length may follow from that of an earlier local array.
  for (const [at, role] of [...roles.entries()].reverse()) {
    const needed =
      role.role === 'localLength'
        ? roles.filter((each) => each.role === 'local' && each.id === role.id)
        : sourcesOfLength(role);
    for (const each of isKept[at] ? needed : []) isKept[roles.indexOf(each)] = true;
  }
  const kept = roles.filter((_, at) => isKept[at]);
  func.entry.parameters = func.parameters.filter((_, at) => isKept[at]);
  func.entryPoint = {
    parameters: kept.map((role, at) =>
      launchParameterOf(func.parameters[at], 'argument' in role ? args[role.argument] : undefined),
    ),
    sources: func.parameters.map((_, parameter) => ({ parameter, offset: 0 })),
  };
  return kept;
}

/** Spares the doubles and the checks for overflow that no launch needs. A variant can spare more. */
function chooseRepresentations(func: Func, { inDoubles, checked }: Flow): void {
  if (inDoubles) {
    if (findIntegers(func)) removeRedundancy(func);
    runStage(func, [narrowFloats]);
  } else if (checked && applyRanges(func, rangesWithAccumulators(new FlowGraph(func)))) {
    removeRedundancy(func);
  }
}

/** Optimises a lowered kernel in place, makes it an entry point, and describes it. */
export function finishKernel(flow: Flow, args: readonly ArgumentType[]): Signature {
  const { func } = flow;
  const changes = markUpdates(func);
  const padded = !func.blocks.some(synchronises);
  if (!padded) keepBarriersWhole(func);
  addPrologue(flow, padded);
  markInputsReadOnly(flow, args);
  // Loops keep their shape: each device's own compiler does better with what it knows of the launch.
  for (const each of [func, ...changes]) {
    removeRedundancy(each);
    chooseRepresentations(each, flow);
  }
  const inPlace = findInPlace(flow, args);
  for (const each of [func, ...changes]) runStage(each, [narrowByRange, narrowByUse]);
  return {
    version: SIGNATURE_VERSION,
    name: func.name,
    args: args.map((type, at) => {
      if (type.kind === 'sampler') return { kind: 'sampler', type: 'u64' };
      if (type.kind === 'picture')
        return { kind: 'picture', type: type.element.name, access: type.access, dimensions: type.dimensions };
      if (type.kind !== 'array') return { kind: 'value', type: describeType(type) };
      return {
        kind: 'array',
        type: describeType(type.element),
        access: type.access,
        ...(type.rank && { rank: type.rank }),
        ...(inPlace[at] && { inPlace: inPlace[at] }),
      };
    }),
    parameters: dropUnusedParameters(flow, args),
    padded,
    defaultReal: flow.hasDefaultReal,
    faultSites: flow.faultSites,
    prints: flow.prints,
  };
}
