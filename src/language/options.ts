/** Checks what JavaScript callers pass to `kernel` and `func`. */

import { inspect } from 'node:util';
import { OffloadError } from '../core/error.js';
import { brief, f32, f64, isArgumentType, isElementType } from '../core/types.js';
import type { Program } from './lower/frame.js';
import { isClass } from './outside/functions.js';
import { isBuiltInName } from './outside/names.js';
import { mayShadow } from './outside/shadows.js';
import { parseProgram } from './syntax/program.js';
import type { CallSite } from './syntax/source.js';

/** For each option, what it accepts and how to say so. */
const OPTIONS = {
  name: [(value) => typeof value === 'string' && /^[^\0]+$/.test(value), 'a string that is not empty'],
  args: [(value) => Array.isArray(value), 'an array of types, such as [f32, input(f32)]'],
  use: [
    (value) => typeof value === 'object' && value !== null && !Array.isArray(value),
    'an object, such as { size: 256 }',
  ],
  real: [(value) => value === f32 || value === f64, 'the type f32 or f64'],
  math: [
    (value) => value === 'strict' || value === 'fused' || value === 'fast',
    "'strict', 'fused' or 'fast', or left out",
  ],
  checked: [(value) => typeof value === 'boolean', 'true or false'],
  returns: [isElementType, 'a type such as f32 or a struct, or left out'],
} satisfies Record<string, [(value: unknown) => boolean, string]>;

/** For the two slips that pictures invite. */
function remedyFor(type: unknown): string {
  if (typeof type !== 'object' || type === null) return '';
  if ('addressing' in type) return '. Write sampler there, and pass sampler(options) to the launch';
  return 'kind' in type && type.kind === 'picture' ? '. Wrap it in input(...) or output(...)' : '';
}

export function checkOptions(
  title: string,
  allowed: readonly (keyof typeof OPTIONS)[],
  options: unknown,
  body: unknown,
): void {
  const fail = (message: string): never => {
    throw new OffloadError('INVALID_KERNEL', `${title}: ${message}`);
  };
  const show = (value: unknown): string => inspect(value, { depth: 0, breakLength: Infinity });
  if (typeof options !== 'object' || options === null)
    fail(`the options come first, as in { args: [f32] }, not ${show(options)}`);
  const given: Record<string, unknown> = { args: undefined, ...(options as object) };
  for (const [key, value] of Object.entries(given)) {
    const option =
      allowed.find((name) => name === key) ?? fail(`there is no option \`${key}\`. There are: ${allowed.join(', ')}`);
    const [accepts, wanted] = OPTIONS[option];
    if ((value !== undefined || key === 'args') && !accepts(value))
      fail(`${key} must be ${wanted}, not ${show(value)}`);
  }
  for (const [at, type] of (given.args as unknown[]).entries()) {
    if (!isArgumentType(type))
      fail(`args[${at}] must be a type such as f32 or input(f32), not ${brief(type)}${remedyFor(type)}`);
  }
  if (typeof body !== 'function') fail(`the body must be a function, not ${show(body)}`);
}

export function parseBody(title: string, body: object, site: CallSite, argumentCount: number): Program {
  const program = parseProgram(title, body, site, true);
  const { source, scopes } = program;
  if (isClass(body)) throw source.error(source.root.body, 'its body must be a function, not a class');
  const extra = source.root.params[argumentCount + 1];
  if (extra && extra.type !== 'RestElement' && extra.type !== 'AssignmentPattern') {
    throw source.error(
      extra,
      `this parameter has no entry in args, which has ${argumentCount}. The first parameter is k`,
    );
  }
  return scopes.free.every(isBuiltInName) && !mayShadow(body, site) ? program : { ...program, closure: body };
}
