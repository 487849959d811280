/**
 * Turns JavaScript's values into the compiler's. A property is read only when the kernel needs it, and all that is read
 * goes to the `Watch`. So a kernel depends on what it uses, and not on all that it could reach.
 */

import { types } from 'node:util';
import { isElementType } from '../../core/types.js';
import { entryOf } from '../assignments.js';
import { typeValue } from '../context/context.js';
import { builtinFor } from '../context/globals.js';
import type { Flow } from '../flow.js';
import { SOURCE_LIMITS } from '../limits.js';
import { accessor, HOOKS, hookKey, privateKey } from '../prototypes.js';
import { isTableOf, tableOf } from '../tables.js';
import { type Cell, known, type Literal, type Primitive, type Static, type Val } from '../values.js';
import { type AnyFunction, callables, capturedFunction, isForwarder, isNative, textOf } from './functions.js';
import { type EngineScope, privateFieldsOf } from './inspector.js';
import { unusable, whyConstant } from './refusals.js';
import { Watch } from './watch.js';

/** A plain array up to this length is a list, which can meet an array literal where paths join. */
const MOST_LISTED = 64;

const OLD_TARGET = 'Set the target of your build tool to ES2022, if it has made this of a private name';

/** For the built-ins that have a counterpart. */
const REMEDIES: ReadonlyMap<unknown, string> = new Map<unknown, string>([
  [Atomics, 'Use k.atomic'],
  [WeakMap.prototype, OLD_TARGET],
  [WeakSet.prototype, OLD_TARGET],
  [Map.prototype, 'Use an array or a plain object'],
  [Set.prototype, 'Use an array or a plain object'],
]);

class LazyCell implements Cell {
  readonly hidden: boolean;
  readonly #read: () => Val;
  #value: Val | undefined;

  constructor(read: () => Val, hidden = false) {
    this.#read = read;
    this.hidden = hidden;
  }

  get fixed(): Val {
    this.#value ??= this.#read();
    return this.#value;
  }
}

// These tests outlive the compilation. They are made out here, so that they do not keep it alive.

function sameItems(read: () => readonly unknown[]): () => boolean {
  const before = [...read()];
  return () => {
    const now = read();
    if (now.length !== before.length) return false;
    for (let at = 0; at < before.length; at++) if (!Object.is(now[at], before[at])) return false;
    return true;
  };
}

const sameList = (list: readonly unknown[]) => sameItems(() => list);
const sameKeys = (owner: object) => sameItems(() => Object.getOwnPropertyNames(owner));
const propertyOf = (owner: object, key: string) => () => Reflect.get(owner, key);
const prototypeOf = (owner: object) => (): object | null => Object.getPrototypeOf(owner);
const accessorOf = (owner: object, key: string, part: 'get' | 'set') => () => {
  return Object.getOwnPropertyDescriptor(owner, key)?.[part];
};

function samePrivateFields(owner: object, before: [string, unknown][], used: Set<number>): () => boolean {
  return () => privateFieldsOf(owner)!.every(([, value], at) => !used.has(at) || Object.is(value, before[at][1]));
}

function sameBytes(array: ArrayBufferView): () => boolean {
  const { byteLength } = array;
  // A detached buffer has no bytes to look at.
  if (byteLength === 0) return () => array.byteLength === 0;
  const bytes = new Uint8Array(array.buffer, array.byteOffset, byteLength);
  const before = bytes.slice();
  return () => array.byteLength === byteLength && Buffer.compare(bytes, before) === 0;
}

/** Of any realm. */
function isBuiltInPrototype(prototype: object): boolean {
  const maker = Object.getOwnPropertyDescriptor(prototype, 'constructor')?.value;
  return typeof maker === 'function' && isNative(maker) && maker.prototype === prototype;
}

/** That of `Map` for a map, and so on. Undefined for plain objects, and instances of the user's own classes. */
export function builtInPrototypeOf(value: object): object | undefined {
  const link = Object.getPrototypeOf(value);
  if (!link || !Object.getPrototypeOf(link)) return undefined;
  return isBuiltInPrototype(link) ? link : builtInPrototypeOf(link);
}

/** Its class may give the methods other meanings. Those of a `Buffer` read as a `Uint8Array`'s do. */
function isDerivedArray(value: object): boolean {
  const prototype = (Array.isArray(value) || types.isTypedArray(value)) && Object.getPrototypeOf(value);
  return Boolean(prototype) && !isBuiltInPrototype(prototype) && !Buffer.isBuffer(value);
}

function hasPrivateFields(owner: object): boolean {
  const isClass = typeof owner === 'function';
  for (let link = isClass ? owner : Object.getPrototypeOf(owner); link; link = Object.getPrototypeOf(link)) {
    const maker = isClass ? link : Object.getOwnPropertyDescriptor(link, 'constructor')?.value;
    if (typeof maker === 'function' && /^class\b[\s\S]*\.#/.test(textOf(maker))) return true;
  }
  return false;
}

export class Captures {
  readonly flow: Flow;
  readonly watch: Watch;
  /** Each function's scopes and variables are read once. */
  readonly scopes = new Map<object, EngineScope[] | undefined>();
  readonly variables = new Map<object, Map<string, unknown>>();
  /** An entry of `use` may mean something else by the name of a built-in. */
  mayShadow = false;
  readonly #objects = new Map<object, Val>();

  constructor(flow: Flow, watch: Watch) {
    this.flow = flow;
    this.watch = watch;
    // An earlier attempt at this compilation may have used it.
    watch.clear();
  }

  /** `name` says how the kernel came by it, and `owner` is the object of which it is a property. */
  value(value: unknown, name: string, owner?: object): Val {
    if (typeof value === 'symbol') return unusable(name, 'a symbol', 'Use a string or a number');
    if (Object(value) !== value) return known(value as Primitive);
    const object = value as object;
    return entryOf(this.#objects, object, () => this.#take(object, name, owner));
  }

  /** The properties of any object, a function's too. */
  properties(owner: object, name: string): Literal {
    const { watch } = this;
    if (!Object.isSealed(owner)) watch.require(name, sameKeys(owner));
    const cells = new Map<string, Cell>();
    for (const key of Object.getOwnPropertyNames(owner)) {
      const hidden = !Object.prototype.propertyIsEnumerable.call(owner, key);
      cells.set(key, new LazyCell(() => this.#property(owner, key, `${name}.${key}`), hidden));
    }
    for (const hook of HOOKS.filter((each) => Object.hasOwn(owner, Symbol[each])))
      cells.set(hookKey(hook), { fixed: known(true), hidden: true });
    const fields = (hasPrivateFields(owner) && privateFieldsOf(owner)) || [];
    const used = new Set<number>();
    for (const [at, [field, value]] of fields.entries()) {
      const read = (): Val => {
        if (used.size === 0) watch.require(`${name}.${field}`, samePrivateFields(owner, fields, used));
        used.add(at);
        return this.value(value, `${name}.${field}`);
      };
      cells.set(
        privateKey(field, (each) => cells.has(each)),
        new LazyCell(read),
      );
    }
    const parent = watch.read(name, prototypeOf(owner));
    const isLast = !parent || isBuiltInPrototype(parent);
    const title = typeof parent === 'function' ? parent.name : `${parent?.constructor?.name}.prototype`;
    const next = isLast ? undefined : this.value(parent, title);
    const prototype = next?.kind === 'static' ? next.properties?.() : next?.kind === 'object' ? next : undefined;
    return { kind: 'object', id: this.flow.nextId(), cells, prototype, frozen: whyConstant(name), name };
  }

  #property(owner: object, key: string, path: string): Val {
    const { get, set } = Object.getOwnPropertyDescriptor(owner, key)!;
    if (!(get || set) || (get && isForwarder(get)))
      return this.value(this.watch.read(path, propertyOf(owner, key)), path, owner);
    const [getter, setter] = (['get', 'set'] as const).map((part) => {
      const found = this.watch.read(path, accessorOf(owner, key, part));
      return found && this.value(found, path, owner);
    });
    return accessor({ id: this.flow.nextId() }, getter, setter);
  }

  #take(value: object, name: string, owner: object | undefined): Val {
    const special = callables.get(value)?.(name)(this.flow) ?? builtinFor(this.flow, value);
    if (special) return special;
    if (isElementType(value)) return { ...typeValue(name, value), id: this.flow.nextId(), name };
    if (typeof value === 'function') return capturedFunction(this, value as AnyFunction, name, owner);
    if (isDerivedArray(value))
      return unusable(name, `an array of the class ${value.constructor.name}`, 'Make a copy outside, with Array.from');
    if (Array.isArray(value)) return this.#list(value, name);
    if (types.isTypedArray(value)) return this.#table(value, name, sameBytes);
    if (types.isProxy(value)) return this.#proxy(value, name);
    if (REMEDIES.has(value)) return unusable(name, 'a built-in', REMEDIES.get(value));
    const builtIn = builtInPrototypeOf(value);
    if (builtIn) return unusable(name, `an instance of ${builtIn.constructor.name}`, REMEDIES.get(builtIn));
    return this.properties(value, name);
  }

  #table<Items extends { length: number }>(items: Items, name: string, same: (items: Items) => () => boolean): Val {
    const most = SOURCE_LIMITS.capturedElements;
    if (items.length > most) return unusable(name, `an array of over ${most} elements`, 'Pass it as an argument');
    const table = tableOf(items as unknown as ArrayBufferView)?.(this.flow, `table ${name}`);
    if (!table) return unusable(name, 'an array of a type that no table has', 'Pass it as an argument');
    this.watch.require(name, same(items));
    return { ...table, frozen: whyConstant(name) };
  }

  #list(items: readonly unknown[], name: string): Val {
    const { length } = items;
    if (length > SOURCE_LIMITS.capturedElements || (length > MOST_LISTED && isTableOf('number', items)))
      return this.#table(items, name, sameList);
    this.watch.require(name, sameList(items));
    const cells = Array.from(
      items,
      (item, at) => [`${at}`, new LazyCell(() => this.value(item, `${name}[${at}]`))] as const,
    );
    const holesFrom = cells.some(([key]) => !(key in items)) ? this.flow.block : undefined;
    return { kind: 'list', id: this.flow.nextId(), cells: new Map(cells), frozen: whyConstant(name), name, holesFrom };
  }

  /** Test runners wrap modules in these. Only reading a property says what it holds. */
  #proxy(proxy: object, name: string): Static {
    const read = new Map<string, unknown>();
    const member = (_: Flow, key: string): Val => {
      const path = `${name}.${key}`;
      return this.value(
        entryOf(read, key, () => this.watch.read(path, propertyOf(proxy, key))),
        path,
      );
    };
    return { kind: 'static', id: this.flow.nextId(), name, member };
  }
}

const captures = new WeakMap<Flow, Captures>();

export function capturesOf(flow: Flow): Captures {
  return entryOf(captures, flow, () => new Captures(flow, flow.watch ?? new Watch()));
}
