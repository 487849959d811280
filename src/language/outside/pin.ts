/** Lets whoever keeps a kernel for each function keep one for all the closures that mean the same. */
import { entryOf } from '../assignments.js';
import type { Program } from '../lower/frame.js';
import { functionValue } from '../lower/functions.js';
import { captureCallSite } from '../syntax/source.js';
import { type AnyFunction, callables, isNative, programOf, textOf } from './functions.js';
import { scopesOf } from './inspector.js';
import { isBuiltInName } from './names.js';
import { mayShadow } from './shadows.js';
import { scopeWith, valueIn } from './watch.js';

/** Each keeps its values alive, and so the kernels that were made for it. */
const MOST_TEXTS = 256;
const MOST_OF_A_TEXT = 8;

interface Text {
  program: Program;
  /** Its only outside names are JavaScript's own. */
  isClosed: boolean;
  pins: { values: Map<string, unknown>; pin: object }[];
}

const texts = new Map<string, Text>();

/** Enough to reach the caller of an algorithm. */
const FRAMES = 40;

function readText(closure: AnyFunction): Text {
  const program = programOf(closure);
  const isClosed = program.scopes.free.every(isBuiltInName) && !mayShadow(closure, captureCallSite(pinned, FRAMES));
  return { program, isClosed, pins: [] };
}

function valuesOf(closure: AnyFunction, { scopes: { free } }: Program): Map<string, unknown> | undefined {
  const scopes = scopesOf(closure);
  const found =
    scopes && free.filter((node) => scopeWith(isBuiltInName(node) ? scopes.slice(0, -1) : scopes, node.name));
  return found && new Map(found.map(({ name }) => [name, valueIn(scopeWith(scopes!, name), name)]));
}

function makePin(program: Program): object {
  const pin = Object.freeze({});
  const target = { program, node: program.source.root, variables: { cells: new Map() } };
  callables.set(pin, (name) => (flow) => functionValue({ id: flow.nextId(), name }, () => target));
  return pin;
}

/**
 * An entry for `use` that stands for a function with the values that its outside names have now. It is the same object
 * for any function with that text and those values. What those values hold is compared at each launch, as ever.
 */
export function pinned(closure: AnyFunction): object {
  if (isNative(closure)) return closure;
  const key = textOf(closure);
  const text = entryOf(texts, key, () => readText(closure));
  texts.delete(key);
  texts.set(key, text);
  if (texts.size > MOST_TEXTS) texts.delete(texts.keys().next().value!);
  const { program, isClosed, pins } = text;
  const values = isClosed ? new Map() : valuesOf(closure, program);
  const { implicit, bindings } = program.scopes;
  // A function that names itself may mean its own properties.
  if (!values || [...bindings.values()].includes(implicit.get(program.source.root)!.self!)) return closure;
  const isSame = (other: Map<string, unknown>): boolean =>
    other.size === values.size && [...values].every(([name, value]) => Object.is(other.get(name), value));
  const found = pins.find((each) => isSame(each.values));
  if (found) return found.pin;
  pins.unshift({ values, pin: makePin({ ...program, pinned: values }) });
  pins.length = Math.min(pins.length, MOST_OF_A_TEXT);
  return pins[0].pin;
}
