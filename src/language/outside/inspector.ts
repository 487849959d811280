/** What only the engine knows about a function or an object. It asks Node's inspector, which it loads at the first question. */
import type { Debugger, Runtime, Session } from 'node:inspector';
import { attempt } from '../../core/attempt.js';
import { requireModule } from '../../core/location.js';

/** The variables of one scope, as they were when it was read. The global scope is the global object itself. */
export interface EngineScope {
  description: string;
  object: Record<string, unknown>;
}

export type Script = Debugger.ScriptParsedEventDataType;

export interface ScriptReader {
  list(): Script[];
  textOf(script: Script): string;
}

interface Properties {
  internalProperties?: Runtime.InternalPropertyDescriptor[];
  privateProperties?: Runtime.InternalPropertyDescriptor[];
}

const objectGroup = 'offlane';

/** The protocol speaks of values by ids. They cross through a box, which both sides can reach. */
class Inspector {
  readonly #session: Session;
  readonly #box: { value?: unknown } = {};
  readonly #boxId: string;

  constructor() {
    const { runInThisContext } = requireModule('node:vm') as typeof import('node:vm');
    this.#session = new (requireModule('node:inspector') as typeof import('node:inspector')).Session();
    this.#session.connect();
    // A test runner may have loaded us in a realm of its own, and the session evaluates in the main one.
    const main = runInThisContext('globalThis');
    main.__offlaneBox = this.#box;
    try {
      this.#boxId = this.#evaluate('Runtime.evaluate', { expression: '__offlaneBox' });
    } finally {
      delete main.__offlaneBox;
    }
  }

  /** A session in the same thread answers before `post` returns. */
  #post<Answer>(method: string, parameters: object = {}): Answer {
    let [failure, answer]: [unknown, unknown] = [new Error(`${method} gave no answer`), undefined];
    this.#session.post(method, parameters, (error, result) => {
      [failure, answer] = [error, result];
    });
    if (failure) throw failure;
    return answer as Answer;
  }

  #evaluate(method: string, parameters: object): string {
    return this.#post<Runtime.EvaluateReturnType>(method, parameters).result.objectId!;
  }

  #callOnBox(functionDeclaration: string, ...args: Runtime.CallArgument[]): string {
    const parameters = { objectId: this.#boxId, objectGroup, functionDeclaration, arguments: args };
    return this.#evaluate('Runtime.callFunctionOn', parameters);
  }

  #fetch({ objectId, unserializableValue, value, subtype }: Runtime.RemoteObject): unknown {
    if (subtype === 'internal#location' || !(objectId || unserializableValue)) return value;
    this.#callOnBox('function (value) { this.value = value; }', objectId ? { objectId } : { unserializableValue });
    return this.#box.value;
  }

  /** The hidden properties of a kind whose names pass a test, in the order in which the object gained them. */
  hidden(owner: object, kind: keyof Properties, isWanted: (name: string) => boolean): [string, unknown][] {
    this.#box.value = owner;
    try {
      const objectId = this.#callOnBox('function () { return this.value; }');
      const found = this.#post<Properties>('Runtime.getProperties', { objectId, ownProperties: true })[kind] ?? [];
      return found.flatMap(({ name, value }) => (value && isWanted(name) ? [[name, this.#fetch(value)]] : []));
    } finally {
      this.#box.value = undefined;
      this.#post('Runtime.releaseObjectGroup', { objectGroup });
    }
  }

  /** Only the debugger lists scripts. It is on from the first time that `work` asks for them until `work` ends. */
  withScripts<T>(work: (reader: ScriptReader) => T): T {
    let scripts: Script[] | undefined;
    const list = (): Script[] => {
      if (scripts) return scripts;
      scripts = [];
      this.#session.on('Debugger.scriptParsed', ({ params }) => scripts!.push(params));
      this.#post('Debugger.enable');
      return scripts;
    };
    const textOf = ({ scriptId }: Script): string =>
      this.#post<Debugger.GetScriptSourceReturnType>('Debugger.getScriptSource', { scriptId }).scriptSource;
    try {
      return work({ list, textOf });
    } finally {
      this.#session.removeAllListeners('Debugger.scriptParsed');
      if (scripts) this.#post('Debugger.disable');
    }
  }
}

let opened: { inspector: Inspector | undefined } | undefined;

/** Undefined where there is none that can read scopes: outside Node, and under Node's permission model. */
export function inspector(): Inspector | undefined {
  opened ??= {
    inspector: attempt(() => {
      const made = new Inspector();
      const [[, scopes]] = made.hidden(attempt, 'internalProperties', (name) => name === '[[Scopes]]');
      return (scopes as EngineScope[])[0].object ? made : undefined;
    }),
  };
  return opened.inspector;
}

/** Such as `[[Scopes]]`. */
export function internalOf<T>(owner: object, name: string): T | undefined {
  return inspector()?.hidden(owner, 'internalProperties', (each) => each === name)[0]?.[1] as T | undefined;
}

/** Innermost first. */
export function scopesOf(closure: object): EngineScope[] | undefined {
  const scopes = internalOf<EngineScope[]>(closure, '[[Scopes]]');
  return scopes && Array.from(scopes);
}

export function locationOf(closure: object): Debugger.Location | undefined {
  return internalOf(closure, '[[FunctionLocation]]');
}

export function privateFieldsOf(owner: object): [string, unknown][] | undefined {
  return inspector()?.hidden(owner, 'privateProperties', () => true);
}
