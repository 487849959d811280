/** Finds the variables that can never change, from the text of the scripts that declare them. They need no comparing. */
import type { Debugger } from 'node:inspector';
import type { AnyNode, Identifier, Literal, Program } from 'acorn';
import { attempt } from '../../core/attempt.js';
import { entryOf } from '../assignments.js';
import { parseScript } from '../syntax/parser.js';
import { type Binding, Scopes } from '../syntax/scopes.js';
import { declaredBy } from '../syntax/tree.js';
import { inspector, type Script, type ScriptReader } from './inspector.js';

/** Whether a variable keeps its first value. For an import, the name of the export on which that depends. */
type Verdict = boolean | string;

interface Analysis {
  script: Script;
  text: string;
  /** By the offset of each identifier that names a variable of an outer function. */
  uses: Map<number, Verdict>;
  exports: Map<string, Verdict>;
  /** The imports that are known to be constant. */
  settled: Set<Verdict>;
}

/** The parameters of the function that Node wraps around a CommonJS module. */
const COMMONJS = ['exports', 'module', 'require'];

function nameOf(node: Identifier | Literal): string {
  return node.type === 'Identifier' ? node.name : String(node.value);
}

function importsOf({ body }: Program, { bindings }: Scopes): Map<Binding | undefined, Verdict> {
  const specifiers = body.flatMap((node) => (node.type === 'ImportDeclaration' ? node.specifiers : []));
  return new Map(
    specifiers.map((each) => {
      const verdict = each.type === 'ImportSpecifier' ? nameOf(each.imported) : 'default';
      return [bindings.get(each.local), each.type === 'ImportNamespaceSpecifier' || verdict];
    }),
  );
}

function exportsOf({ body }: Program, judge: (name: Identifier) => Verdict): [string, Verdict][] {
  return body.flatMap((node): [string, Verdict][] => {
    if (node.type !== 'ExportNamedDeclaration' && node.type !== 'ExportDefaultDeclaration') return [];
    const declared = node.declaration ? declaredBy(node.declaration as AnyNode) : [];
    if (node.type === 'ExportDefaultDeclaration') return declared.map((name) => ['default', judge(name)]);
    if (node.declaration) return declared.map((name) => [name.name, judge(name)]);
    return node.specifiers.map(({ exported, local }) => {
      return [nameOf(exported), node.source ? nameOf(local) : judge(local as Identifier)];
    });
  });
}

function analyse(script: Script, text: string): Analysis {
  const { isModule = false } = script;
  const program = parseScript(text, isModule);
  const scopes = new Scopes(program);
  const imports = importsOf(program, scopes);
  const mayBeRewritten = scopes.free.some(({ name }) => name === 'eval');
  const judge = (name: Identifier): Verdict => {
    const binding = scopes.bindings.get(name);
    if (!binding)
      return COMMONJS.includes(name.name) && !mayBeRewritten && !scopes.assigned.some((to) => to.name === name.name);
    // Outside a module, `arguments` may be another name for the parameters.
    const isAliased = !isModule && binding.hoisted && scopes.implicit.get(binding.owner)?.arguments;
    return imports.get(binding) ?? (binding.constant || (binding.writes <= 1 && !mayBeRewritten && !isAliased));
  };
  const captured = [...scopes.bindings].flatMap(([node, binding]) => (binding.captured ? (node as Identifier) : []));
  const names = [...captured, ...scopes.free.filter(({ name }) => COMMONJS.includes(name))];
  const uses = new Map(names.map((name) => [name.start, judge(name)]));
  return { script, text, uses, exports: new Map(exportsOf(program, judge)), settled: new Set() };
}

/** Undefined for a script that cannot be parsed. */
const analyses = new Map<string, Analysis | undefined>();
/** Scripts can be made without end, so the oldest analyses make way. */
const MOST_ANALYSES = 256;

function offsetOf({ text, script }: Analysis, { lineNumber, columnNumber = 0 }: Debugger.Location): number {
  const line = lineNumber - script.startLine;
  if (line === 0) return columnNumber - script.startColumn;
  const previous = [...text.matchAll(/\r\n?|[\n\u2028\u2029]/g)][line - 1];
  return previous ? previous.index + previous[0].length + columnNumber : -1;
}

/** Every doubt is settled for "it may change", which costs time but is never wrong. */
export class Scripts {
  readonly #list: () => Script[];
  readonly #textOf: (script: Script) => string;
  readonly #exports = new Map<string, Verdict[]>();
  #budget: number;

  /** `budget` is how many characters may be parsed. */
  static read(budget: number, work: (scripts: Scripts) => void): void {
    inspector()?.withScripts((reader) => work(new Scripts(reader, budget)));
  }

  private constructor({ list, textOf }: ScriptReader, budget: number) {
    const texts = new Map<Script, string>();
    this.#list = list;
    this.#textOf = (script) => entryOf(texts, script, () => textOf(script));
    this.#budget = budget;
  }

  /** For a function with this text, gives a test of the outside name at an offset in that text. */
  constantsOf(location: Debugger.Location, text: string): (offset: number) => boolean {
    const script =
      analyses.get(location.scriptId)?.script ?? this.#list().find(({ scriptId }) => scriptId === location.scriptId);
    const analysis = script && this.#analysisOf(script);
    if (!analysis) return () => false;
    const { uses, settled } = analysis;
    const within = offsetOf(analysis, location);
    const start = analysis.text.lastIndexOf(text, within);
    if (start < 0 || within >= start + text.length) return () => false;
    return (offset) => {
      const verdict = uses.get(start + offset) ?? false;
      if (!settled.has(verdict) && this.#holds(verdict)) settled.add(verdict);
      return settled.has(verdict);
    };
  }

  /** Only the module loader knows which module an import names, so no module may change an export of that name. */
  #holds(first: Verdict): boolean {
    const verdicts = new Set([first]);
    for (const verdict of verdicts) {
      if (typeof verdict === 'string') for (const next of this.#exportsNamed(verdict)) verdicts.add(next);
    }
    return !verdicts.has(false);
  }

  #exportsNamed(name: string): Verdict[] {
    const word = new RegExp(`(?<![\\w$])${name.replace(/\W/g, '.')}(?![\\w$])`);
    const judge = (script: Script): Verdict => {
      const text = script.isModule ? this.#textOf(script) : '';
      if (!text.includes('export') || !word.test(text)) return true;
      const exports = this.#analysisOf(script)?.exports;
      return exports !== undefined && (exports.get(name) ?? true);
    };
    return entryOf(this.#exports, name, () => this.#list().map(judge));
  }

  #analysisOf(script: Script): Analysis | undefined {
    const { scriptId, length = Infinity } = script;
    if (analyses.has(scriptId) || length > this.#budget) return analyses.get(scriptId);
    this.#budget -= length;
    if (analyses.size >= MOST_ANALYSES) analyses.delete(analyses.keys().next().value!);
    return entryOf(analyses, scriptId, () => attempt(() => analyse(script, this.#textOf(script))));
  }
}

/** The place of a function, as a line of a stack trace. */
export function frameAt({ scriptId, lineNumber, columnNumber = 0 }: Debugger.Location): string | undefined {
  const url = inspector()?.withScripts(({ list }) => list().find((script) => script.scriptId === scriptId)?.url);
  return url && `at ${url}:${lineNumber + 1}:${columnNumber + 1}`;
}
