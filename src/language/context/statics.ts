/** Makes the functions and namespaces that a kernel is given. */
import type { ElementType, ScalarType } from '../../core/types.js';
import type { Flow } from '../flow.js';
import { refuse } from '../syntax/source.js';
import { describe, type Static, type Val } from '../values.js';

export type Implementation = (flow: Flow, ...args: Val[]) => Val;

/** A member is a value, or makes one each time that it is read. */
export type Members = Readonly<Record<string, Val | ((flow: Flow) => Val)>>;

/** These outlive any compilation, so their ids come from their names. They are negative, unlike those of a `Flow`. */
function idOf(name: string): number {
  return [...name].reduce((hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), 0x01000193), 1) | -(2 ** 31);
}

/** Takes from `least` to `most` arguments. By default, as many as `implementation` names. */
export function builtin(
  name: string,
  implementation: Implementation,
  least = implementation.length - 1,
  most = least,
): Static {
  const call = (flow: Flow, args: Val[]): Val => {
    if (args.length < least || args.length > most) {
      const wanted = most === least ? `${least}` : `${least} to ${most}`;
      refuse(`${name} takes ${wanted} argument${most === 1 ? '' : 's'}, not ${args.length}`);
    }
    return implementation(flow, ...args);
  };
  return { kind: 'static', id: idOf(name), name, call, most };
}

export function namespace(name: string, members: Members): Static {
  const member = (flow: Flow, key: string): Val | undefined => {
    const found = Object.hasOwn(members, key) ? members[key] : undefined;
    return typeof found === 'function' ? found(flow) : found;
  };
  return { kind: 'static', id: idOf(name), name, member };
}

/** Functions by name, each taking as many arguments as it names. */
export function builtins(prefix: string, implementations: Readonly<Record<string, Implementation>>): Members {
  return Object.fromEntries(
    Object.entries(implementations).map(([key, each]) => [key, builtin(`${prefix}.${key}`, each)]),
  );
}

export function typeArgument(value: Val): ElementType {
  return (
    (value.kind === 'static' && value.type) || refuse(`a type such as k.f32 is needed here, not ${describe(value)}`)
  );
}

export function scalarTypeArgument(value: Val): ScalarType {
  const type = typeArgument(value);
  return type.kind === 'scalar' ? type : refuse('a type such as k.f32 is needed here, not a struct');
}

/** `what` is such as "the length of an array". */
export function constantArgument(value: Val, what: string, least: number, most: number): number {
  if (value.kind !== 'known') refuse(`${what} must be a constant: a literal, or an entry of \`use\``);
  if (typeof value.value === 'number' && Number.isInteger(value.value) && value.value >= least && value.value <= most) {
    return value.value;
  }
  return refuse(`${what} must be a whole number from ${least} to ${most}, not ${String(value.value)}`);
}
