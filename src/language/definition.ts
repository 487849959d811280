/** What `kernel` and `func` keep of their arguments, and how a body gets its `k` from that. */

import { inspect } from 'node:util';
import { OffloadError } from '../core/error.js';
import { type ArgumentType, type ElementType, isElementType, type ScalarType } from '../core/types.js';
import { entryOf } from './assignments.js';
import { rankOf } from './axes.js';
import { contextMembers, typeValue } from './context/context.js';
import { admitHandle } from './context/pictures.js';
import { type Members, namespace } from './context/statics.js';
import { categoryOfType, isRealType, storageOf, storedBig } from './elements.js';
import type { Flow } from './flow.js';
import { SOURCE_LIMITS } from './limits.js';
import { makeLiteral } from './literals.js';
import type { Program } from './lower/frame.js';
import { inline } from './lower/functions.js';
import { promote, toNumber, toReal } from './numbers/convert.js';
import { getMember } from './objects.js';
import { builtInPrototypeOf, capturesOf } from './outside/captures.js';
import { callables, isNative } from './outside/functions.js';
import { mayShadow } from './outside/shadows.js';
import { usable } from './prototypes.js';
import { optionsOf } from './selectors.js';
import { type CallSite, Refusal, refuse } from './syntax/source.js';
import { tableOf } from './tables.js';
import {
  categoryOf,
  describe,
  known,
  type Literal,
  type Primitive,
  real,
  type Static,
  UNDEFINED,
  type Val,
} from './values.js';

/** An entry of `use`, copied at definition. It becomes a value once in each compilation. */
export type Entry = (flow: Flow) => Val;

export interface Definition {
  args: readonly ArgumentType[];
  returns?: ElementType;
  use: ReadonlyMap<string, Entry>;
  program: Program;
  /** More for `k`, in the maths library. */
  intrinsics?: Members;
}

function oncePerFlow(make: Entry): Entry {
  const made = new WeakMap<Flow, Val>();
  return (flow) => entryOf(made, flow, () => make(flow));
}

function literalEntry(name: string, kind: Literal['kind'], members: (readonly [string, Entry])[]): Entry {
  return oncePerFlow((flow) => {
    const cells = new Map(members.map(([key, entry]) => [key, { fixed: entry(flow) }]));
    return {
      kind,
      id: flow.nextId(),
      cells,
      frozen: `${name} is constant, so it cannot be changed. Copy it with a spread first`,
    };
  });
}

/** A function, a class or an instance is not copied. It is read as if the body had named it. */
function capturedEntry(name: string, value: object, site: CallSite): Entry {
  const maker: unknown = typeof value === 'function' ? value : value.constructor;
  const isInDoubt = typeof maker === 'function' && !isNative(maker) && mayShadow(maker, site);
  return (flow) => {
    const captures = capturesOf(flow);
    captures.mayShadow ||= isInDoubt;
    return usable(captures.value(value, `k.${name}`));
  };
}

/** Copies the entries of one `use`. Objects may share their parts, so a small one can stand for very many values. */
class UseCopier {
  readonly #site: CallSite;
  #values = 0;

  constructor(site: CallSite) {
    this.#site = site;
  }

  take(name: string, value: unknown, seen: readonly object[] = []): Entry {
    const { useNesting, useValues } = SOURCE_LIMITS;
    if (++this.#values > useValues)
      refuse(`use has over ${useValues} values, which is the limit. Put numbers in arrays`);
    if (seen.length > useNesting) refuse(`use.${name} lies over ${useNesting} levels deep, which is the limit`);
    if (value === null || ['number', 'bigint', 'boolean', 'string'].includes(typeof value))
      return () => known(value as Primitive);
    if (typeof value === 'function') return capturedEntry(name, value, this.#site);
    if (isElementType(value)) return oncePerFlow(() => typeValue(name, value));
    const isNew = typeof value === 'object' && value !== null && !seen.includes(value);
    const entry = isNew && this.#takeObject(name, value, [...seen, value]);
    if (entry) return entry;
    return refuse(
      `use.${name} is ${inspect(value, { depth: -1 })}. It may be a number, bigint, boolean or string, null, a function, a class, a type, or an array or object of those`,
    );
  }

  #takeObject(name: string, value: object, seen: readonly object[]): Entry | undefined {
    const callable = callables.get(value);
    if (callable) return oncePerFlow(callable(name));
    const table = (Array.isArray(value) || ArrayBuffer.isView(value)) && tableOf(value);
    if (table) return oncePerFlow((flow) => table(flow, `table k.${name}`));
    if (Array.isArray(value)) return this.#takeList(name, value, seen);
    if (builtInPrototypeOf(value)) return undefined;
    if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) return capturedEntry(name, value, this.#site);
    const members = Object.entries(value).map(([key, each]) => [key, this.take(`${name}.${key}`, each, seen)] as const);
    return literalEntry(name, 'object', members);
  }

  #takeList(name: string, items: readonly unknown[], seen: readonly object[]): Entry {
    const members = Array.from(items, (item, at) => [String(at), this.take(`${name}[${at}]`, item, seen)] as const);
    return literalEntry(name, 'list', members);
  }
}

export function takeEntries(title: string, use: object = {}, site: CallSite = {}): Map<string, Entry> {
  const copier = new UseCopier(site);
  try {
    return new Map(Object.entries(use).map(([name, value]) => [name, copier.take(name, value)]));
  } catch (error) {
    throw error instanceof Refusal ? new OffloadError('INVALID_KERNEL', `${title}: ${error.message}`) : error;
  }
}

/** What CUDA calls the built-ins. */
const FOREIGN_NAMES: ReadonlyMap<string, string> = new Map([
  ['threadIdx', 'localId'],
  ['blockIdx', 'groupId'],
  ['blockDim', 'localSize'],
  ['gridDim', 'groupCount'],
  ['syncthreads', 'barrier'],
  ['shared', 'local'],
  ['atomicAdd', 'atomic.add'],
]);

function remedyFor(key: string): string {
  const own = FOREIGN_NAMES.get(key);
  return `${own ? `Write k.${own}, or add` : 'Add'} \`use: { ${key} }\` to the options`;
}

/** A body with no more parameters than arguments may have left out `k`. */
function whyItIsK({ args, program: { source } }: Definition): string | undefined {
  const names = source.root.params.map((parameter) => source.textOf(parameter));
  const isForgotten = names.length === args.length && names[0] !== 'k' && !names.at(-1)?.startsWith('...');
  if (!isForgotten || names.length === 0) return undefined;
  return `\`${names[0]}\` is the first parameter, which holds the built-ins and not an argument. Write (k, ${names.join(', ')}) => ...`;
}

/** An entry of `use` hides a built-in of its name, so that a new built-in never breaks a kernel. */
function contextOf(definition: Definition): Static {
  const { use, intrinsics } = definition;
  const context = namespace('k', { ...contextMembers(), ...intrinsics, ...Object.fromEntries(use) });
  const notANumber = whyItIsK(definition);
  const member = (flow: Flow, key: string): Val => {
    return context.member!(flow, key) ?? refuse(notANumber ?? `k has no \`${key}\`. ${remedyFor(key)}`);
  };
  return { ...context, member, notANumber };
}

export function runBody(flow: Flow, definition: Definition, args: readonly Val[]): Val {
  const { program } = definition;
  const closure = { program, node: program.source.root, variables: { cells: new Map() } };
  return inline(flow, closure, [contextOf(definition), ...args]);
}

function admitScalar(flow: Flow, type: ScalarType, value: Val, what: string): Val {
  const [wanted, given] = [categoryOfType(type), categoryOf(value)];
  // Minifiers write `x ? 1 : 0` and `x ? true : false` in ways that blur the two.
  const blurred = [wanted, given].every((category) => category === 'number' || category === 'boolean');
  if (wanted !== given && !blurred)
    refuse(`${what} is declared ${type.name}, which is a ${wanted}, but it is ${describe(value)}`);
  if (value.kind === 'bigint' && flow.mixesReals) return storedBig(type, value.words[0]);
  if (!isRealType(type) || given !== 'number') return value;
  const number = toNumber(flow, value);
  return flow.mixesReals ? real(toReal(flow, number, storageOf(type) as 'f32' | 'f64')) : promote(flow, number);
}

function admitArray(type: Extract<ArgumentType, { kind: 'array' }>, value: Val, what: string): void {
  const declared = `${what} is declared ${type.access}(${type.element.name}${type.rank ? `, ${type.rank}` : ''})`;
  if (categoryOf(value) !== 'array') refuse(`${declared}, but it is ${describe(value)}`);
  for (const array of optionsOf(value)) {
    if (array.kind !== 'array') continue;
    if (rankOf(array) !== (type.rank ?? 1)) refuse(`${declared}, but it is given an array of rank ${rankOf(array)}`);
    const fits =
      array.table || array.isPlain ? type.element.kind === 'scalar' : array.element.name === type.element.name;
    if (!fits || (array.access !== 'inout' && array.access !== type.access)) {
      refuse(`${declared}, but ${array.site.array} is ${array.access}(${array.element.name})`);
    }
  }
}

/** Checks a value that enters or leaves a `func`. As in JavaScript, a call rounds and wraps nothing. */
function admit(flow: Flow, type: ArgumentType, value: Val, what: string): Val {
  if (type.kind === 'picture' || type.kind === 'sampler') return admitHandle(type, value, what);
  if (type.kind === 'scalar') return admitScalar(flow, type, value, what);
  if (type.kind === 'array') {
    admitArray(type, value, what);
    return value;
  }
  if (categoryOf(value) !== (type.element ? 'array' : 'object'))
    refuse(`${what} is declared ${type.name}, but it is ${describe(value)}`);
  if (value.kind === 'reference' && value.type.name === type.name) return value;
  const fields = Object.entries(type.fields).map(([key, field]) => {
    return [key, admit(flow, field, getMember(flow, value, known(key)), `field ${key} of ${what}`)] as const;
  });
  return flow.mixesReals ? makeLiteral(flow, 'object', fields) : value;
}

export function callFunc(flow: Flow, name: string, definition: Definition, args: readonly Val[]): Val {
  const { args: types, returns } = definition;
  if (args.length !== types.length) {
    refuse(
      `${name} takes ${types.length} argument${types.length === 1 ? '' : 's'}, not ${args.length}. Its k is passed for you`,
    );
  }
  const admitted = types.map((type, at) => admit(flow, type, args[at], `argument ${at} of ${name}`));
  const result = runBody(flow, definition, admitted);
  if (!returns || !flow.reachable) return returns ? result : UNDEFINED;
  const { source } = definition.program;
  return source.at(source.root, () => admit(flow, returns, result, 'its result'));
}

export function funcEntry(definition: Definition): (name: string) => Entry {
  return (name) => (flow) => {
    const call = (_: Flow, args: Val[]): Val => callFunc(flow, `k.${name}`, definition, args);
    return { kind: 'static', id: flow.nextId(), name: `k.${name}`, call, most: definition.args.length };
  };
}
