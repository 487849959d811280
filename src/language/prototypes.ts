/** Properties by name, as JavaScript finds them: on an object, and then along its prototypes, with getters and setters. */
import type { Flow } from './flow.js';
import { refuse } from './syntax/source.js';
import { type Cell, type Conflict, type Identity, type Literal, type Static, UNDEFINED, type Val } from './values.js';

export const SOMETIMES: Conflict = {
  kind: 'conflict',
  reason: 'this is added on some paths only. Give it a first value where its object or array is made',
};

/** What a property holds in place of a value. */
export function accessor(identity: Identity, get: Val | undefined, set: Val | undefined): Static {
  return { kind: 'static', name: 'a getter or a setter', accessor: { get, set }, ...identity };
}

export function isAccessor(value: Val | undefined): value is Static & Required<Pick<Static, 'accessor'>> {
  return value?.kind === 'static' && value.accessor !== undefined;
}

/** No public name is like it. A class's `#x` has one more mark than any `#x` of the classes that it extends. */
export function privateKey(name: string, isTaken: (key: string) => boolean): string {
  let key = `\0${name}`;
  while (isTaken(key)) key = `\0${key}`;
  return key;
}

export function isPrivate(key: string): boolean {
  return key.startsWith('\0');
}

/** The methods named by symbols that would change what a kernel computes. An object from outside notes which it has. */
export const HOOKS = ['iterator', 'hasInstance'] as const;
type Hook = (typeof HOOKS)[number];

export function hookKey(hook: Hook): string {
  return `\0Symbol.${hook}`;
}

export function refuseHook(flow: Flow, object: Literal | undefined, hook: Hook): void {
  if (findProperty(flow, object, hookKey(hook)))
    refuse(`this would call the method named by Symbol.${hook}, which a kernel cannot do. Write out what it does`);
}

/** Those that a spread copies. */
export function ownKeys({ cells }: Literal): string[] {
  // JavaScript lists the keys that are indices first.
  return Object.keys(Object.fromEntries([...cells].filter(([key, { hidden }]) => !hidden && !isPrivate(key))));
}

export function heldIn({ state }: Pick<Flow, 'state'>, cell: Cell): Val {
  return cell.fixed ?? state.get(cell) ?? SOMETIMES;
}

export function usable(value: Val): Val {
  return value.kind === 'conflict' ? refuse(value.reason) : value;
}

/** What is stored for a name, which may be an accessor. */
export function findProperty(flow: Flow, object: Literal | undefined, name: string): Val | undefined {
  const cell = object?.cells.get(name);
  return cell ? heldIn(flow, cell) : object && findProperty(flow, object.prototype, name);
}

/** A missing property is undefined, but remembers the cause for whatever cannot take that. */
export function missingProperty(object: Literal, name: string): Val {
  if (isPrivate(name)) refuse(`this object has no private \`${name.replaceAll('\0', '')}\` that a kernel can read`);
  const subject = object.name ? `\`${object.name}\`` : 'this object';
  if (name in Object.prototype) refuse(`${subject} has no \`${name}\` in a kernel`);
  const keys = ownKeys(object);
  const others = keys.length > 0 && keys.length <= 12 ? `. It has: ${keys.join(', ')}` : '';
  return { ...UNDEFINED, cause: `${subject} has no property \`${name}\`${others}` };
}

function callAccessor(flow: Flow, part: Val, args: Val[], receiver: Val): Val {
  const call = (): Val => (usable(part) as Static).call!(flow, args, receiver);
  return flow.place ? flow.assignments.within(flow.place.node, call) : call();
}

/** The value of what `findProperty` gave. */
export function valueFor(flow: Flow, found: Val, receiver: Val): Val {
  if (!isAccessor(found)) return usable(found);
  return found.accessor.get ? callAccessor(flow, found.accessor.get, [], receiver) : UNDEFINED;
}

export function getProperty(flow: Flow, object: Literal, name: string, receiver: Val = object): Val {
  return valueFor(flow, findProperty(flow, object, name) ?? missingProperty(object, name), receiver);
}

/** Gives an object a property of its own, whatever its prototypes have. */
export function defineProperty(flow: Flow, object: Literal, name: string, value: Val): void {
  if (object.frozen) refuse(object.frozen);
  if (!object.cells.has(name)) {
    // The start of the loop has been compiled for an object without it.
    if (object.id <= flow.loopStart || flow.sharing.isShared(object)) {
      const what = object.kind === 'list' ? 'an array cannot grow' : `\`${name}\` cannot be added to this object`;
      refuse(`${what} in or after this loop or branch. Give it a first value where it is made`);
    }
    object.cells.set(name, flow.newCell(value));
  }
  flow.write(object.cells.get(name)!, value);
  flow.sharing.spoilOthers(flow.state, object, name);
}

/** The `receiver` of a static member is the class, and not the object that holds its properties. */
export function setProperty(flow: Flow, object: Literal, name: string, value: Val, receiver: Val = object): void {
  const found = findProperty(flow, object, name);
  if (!isAccessor(found)) defineProperty(flow, object, name, value);
  else callAccessor(flow, found.accessor.set ?? refuse(`\`${name}\` has only a getter`), [value], receiver);
}

export function inherits({ prototype }: Literal, ancestor: Val): boolean {
  return prototype !== undefined && (prototype === ancestor || inherits(prototype, ancestor));
}
