/** The names that a function does not declare. Each means what it means where the function was written. */
import type { AnyNode, Identifier } from 'acorn';
import { SCALAR_TYPES } from '../../core/types.js';
import { entryOf } from '../assignments.js';
import { globalValue, isGlobal } from '../context/globals.js';
import type { Flow } from '../flow.js';
import type { Program } from '../lower/frame.js';
import { refuse } from '../syntax/source.js';
import { childrenOf } from '../syntax/tree.js';
import { UNDEFINED, type Val } from '../values.js';
import { type Captures, capturesOf } from './captures.js';
import { scopesOf } from './inspector.js';
import { scopeWith } from './watch.js';

export function isBuiltInName({ name }: Identifier): boolean {
  return name === 'undefined' || isGlobal(name);
}

/** Bundlers and test runners write an import `twice` as a member of one of these. */
const IMPORTS =
  /^(__vite_ssr_import_\d+__|__vi_import_\d+__|import_\w+|\w+_js_\d+|\w+__WEBPACK_IMPORTED_MODULE_\d+__)$/;

function nameAsWritten({ source }: Program, node: Identifier): string {
  const nodes = IMPORTS.test(node.name) ? [source.root as AnyNode] : [];
  for (const each of nodes) {
    if (each.type === 'MemberExpression' && each.object === node && each.property.type === 'Identifier')
      return each.property.name;
    nodes.push(...childrenOf(each));
  }
  return node.name;
}

function useLine(program: Program, name: string): string {
  if (!program.isBody) return 'Pass it to this function as a parameter';
  if (Object.hasOwn(SCALAR_TYPES, name)) return `Write k.${name}`;
  return `Add \`use: { ${name} }\` to the options, and write k.${name}`;
}

/** The value in JavaScript, or why there is none. */
function lookUp(captures: Captures, program: Program, node: Identifier): { value: unknown } | 'unreadable' | 'absent' {
  const { closure, pinned, source } = program;
  const { name } = node;
  if (pinned) return pinned.has(name) ? { value: pinned.get(name) } : 'absent';
  const scopes = closure && entryOf(captures.scopes, closure, () => scopesOf(closure));
  if (!scopes) return 'unreadable';
  if (isBuiltInName(node) && (scopeWith(scopes, name) ?? scopes.at(-1)) === scopes.at(-1)) return 'absent';
  const read = entryOf(captures.variables, closure, () => new Map<string, unknown>());
  const value = entryOf(read, name, () => captures.watch.variable(closure, scopes, name, source.offsetOf(node)));
  return scopeWith(scopes, name) ? { value } : 'absent';
}

/** A function from `use` that names nothing else does not load the inspector, only to learn that `Math` is `Math`. */
function isTrusted({ scopes, mayShadow }: Captures, { isBody, pinned, scopes: { free } }: Program): boolean {
  return !isBody && !pinned && !mayShadow && scopes.size === 0 && free.every(isBuiltInName);
}

/** With `mayBeAbsent`, as for `typeof`, a name that nothing declares is undefined. */
export function outsideValue(flow: Flow, program: Program, node: Identifier, mayBeAbsent = false): Val {
  const captures = capturesOf(flow);
  const found = isTrusted(captures, program) ? 'unreadable' : lookUp(captures, program, node);
  if (typeof found === 'object') return captures.value(found.value, nameAsWritten(program, node));
  if (isBuiltInName(node)) return node.name === 'undefined' ? UNDEFINED : globalValue(node.name);
  if (found === 'absent') {
    const remedy = program.isBody && Object.hasOwn(SCALAR_TYPES, node.name) ? `. Write k.${node.name}` : '';
    return mayBeAbsent ? UNDEFINED : refuse(`\`${node.name}\` is not defined${remedy}`);
  }
  const name = nameAsWritten(program, node);
  if (Object.getOwnPropertyDescriptor(globalThis, name)?.enumerable === false)
    return captures.value(Reflect.get(globalThis, name), name);
  return refuse(
    `\`${name}\` is from outside the function, and this runtime does not show a function's scopes. ${useLine(program, name)}`,
  );
}

/** Whether the callee of a call that looks like `__name(f, "f")` is that helper of esbuild's, under a minifier's name. */
export function isNameHelper(flow: Flow, program: Program, callee: Identifier): boolean {
  const found = lookUp(capturesOf(flow), program, callee);
  if (typeof found !== 'object') return callee.name.length <= 2;
  return typeof found.value === 'function' && /^[^{]*\(\w+,\s*["'`]name["'`],\s*\{/.test(String(found.value));
}
