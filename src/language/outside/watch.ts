/** What a compilation has read from outside its function. The compiled code is right for as long as all of it reads the same. */
import { attempt } from '../../core/attempt.js';
import { entryOf } from '../assignments.js';
import { type EngineScope, locationOf, scopesOf } from './inspector.js';
import { Scripts } from './scripts.js';

export function scopeWith(scopes: readonly EngineScope[], name: string): EngineScope | undefined {
  return scopes.find(({ object }) => name in object);
}

/** Some versions of the engine throw for a variable whose declaration has not run yet, and others give undefined. */
export function valueIn(scope: EngineScope | undefined, name: string): unknown {
  return attempt(() => scope?.object[name]);
}

interface Variable {
  value: unknown;
  /** Of a use of it, in the text of the function. */
  offset: number;
}

/**
 * Reading one function's variables takes a tenth of a millisecond, and reading the scripts takes some tens at least. So
 * the scripts are read only for a kernel that is launched again and again, and long ones only when that has cost as much.
 */
const SCRIPTS_READ_AT = [4, 256, 4096];
const FIRST_BUDGET = 300_000;
const BUDGET_OF_A_COMPARISON = 2000;

export class Watch {
  /** A variable had no value, perhaps because its declaration comes after the kernel's. */
  sawUnset = false;
  readonly #tests: { name: string; holds: () => boolean }[] = [];
  readonly #closures = new Map<object, Map<string, Variable>>();
  #comparisons = 0;

  get isEmpty(): boolean {
    return this.#tests.length === 0 && this.#closures.size === 0;
  }

  clear(): void {
    this.#tests.length = 0;
    this.#closures.clear();
  }

  require(name: string, holds: () => boolean): void {
    this.#tests.push({ name, holds });
  }

  /** Gives what `read` gives now. */
  read<T>(name: string, read: () => T): T {
    const value = read();
    this.require(name, () => Object.is(read(), value));
    return value;
  }

  variable(closure: object, scopes: readonly EngineScope[], name: string, offset: number): unknown {
    const scope = scopeWith(scopes, name);
    const value = valueIn(scope, name);
    this.sawUnset ||= scope !== undefined && value === undefined;
    if (!scope || scope === scopes.at(-1)) return this.read(name, valueIn.bind(undefined, scopes.at(-1), name));
    // Any later script can assign a variable at the top of a classic script, and `with` shows an object's properties.
    const variable = { value, offset: value === undefined || /^(Script|With)/.test(scope.description) ? NaN : offset };
    entryOf(this.#closures, closure, () => new Map()).set(name, variable);
    return value;
  }

  /** The name of something that has changed, if anything has. */
  changed(): string | undefined {
    for (const { name, holds } of this.#tests) if (!attempt(holds)) return name;
    if (this.#closures.size === 0) return undefined;
    for (const [closure, variables] of this.#closures) {
      const scopes = scopesOf(closure)!;
      for (const [name, { value }] of variables)
        if (!Object.is(valueIn(scopeWith(scopes, name), name), value)) return name;
    }
    if (SCRIPTS_READ_AT.includes(++this.#comparisons)) this.#dropConstants();
    return undefined;
  }

  #dropConstants(): void {
    Scripts.read(FIRST_BUDGET + this.#comparisons * BUDGET_OF_A_COMPARISON, (scripts) => {
      for (const [closure, variables] of this.#closures) {
        const location = locationOf(closure);
        const isConstant = location && scripts.constantsOf(location, Function.prototype.toString.call(closure));
        for (const [name, { offset }] of variables) if (isConstant?.(offset)) variables.delete(name);
        if (variables.size === 0) this.#closures.delete(closure);
      }
    });
  }
}
