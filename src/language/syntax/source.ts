import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Function as FunctionNode, Node } from 'acorn';
import { OffloadError } from '../../core/error.js';
import type { SourceLine } from '../../core/signature.js';
import { quoteLine } from '../../core/source-lines.js';
import { SOURCE_LIMITS } from '../limits.js';
import { NestedTooDeeply, parseExpression } from './parser.js';

/** A reason why source cannot be compiled. Whoever knows the node that it concerns turns it into an `OffloadError`. */
export class Refusal extends Error {}

export function refuse(message: string): never {
  throw new Refusal(message);
}

/** The stack of a call to `kernel` or `func`. It is formatted only when it is read. */
export interface CallSite {
  stack?: string;
}

/** By default it takes one frame only, since each keeps its function's variables alive for as long as the kernel lasts. */
export function captureCallSite(callee: (...args: never[]) => unknown, frames = 1): CallSite {
  const site = {};
  const { stackTraceLimit } = Error;
  Reflect.set(Error, 'stackTraceLimit', frames);
  Error.captureStackTrace(site, callee);
  Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
  return site;
}

export const NESTED_TOO_DEEPLY = `its body is nested too deeply to compile: the limit is ${SOURCE_LIMITS.nesting} levels, where a bracket counts as four. Break long expressions into statements, or write a loop`;

function lineAndColumn(text: string, offset: number): { line: number; column: number } {
  const before = text.slice(0, offset).split('\n');
  return { line: before.length, column: before[before.length - 1].length + 1 };
}

export function readIfPresent(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}

export function pathOf(place: string): string {
  return place.startsWith('file:') ? fileURLToPath(place) : place;
}

export function framesOf({ stack }: CallSite): { file: string; line: number; column: number }[] {
  const matches = String(stack).matchAll(/^\s*at (?:async )?(?:.*? \()?(.+?):(\d+):(\d+)\)?$/gm);
  return Array.from(matches, ([, place, line, column]) => ({ file: pathOf(place), line: +line, column: +column }));
}

/** The exact place where the file still holds this text. Otherwise the definition, which source maps do reach. */
function locate(text: string, site: CallSite, offset: number): string | undefined {
  const [frame] = framesOf(site);
  if (!frame) return undefined;
  const { file } = frame;
  const contents = readIfPresent(file);
  const callOffset = contents.split('\n', frame.line - 1).join('\n').length;
  const following = contents.indexOf(text, callOffset);
  const found = following >= 0 ? following : contents.lastIndexOf(text);
  if (found < 0) return `defined at ${file}:${frame.line}:${frame.column}`;
  const { line, column } = lineAndColumn(contents, found + offset);
  return `at ${file}:${line}:${column}`;
}

/** The text of one function, as `toString` gives it after whatever tools have been over it. */
export class Source {
  /** Such as `kernel saxpy`. */
  readonly title: string;
  readonly root: FunctionNode;
  readonly #text: string;
  readonly #site: CallSite;
  /** How far the parser's offsets are ahead of the text's. */
  #shift = 0;
  #breaks: number[] | undefined;

  constructor(title: string, body: unknown, site: CallSite) {
    this.title = title;
    this.#text = Function.prototype.toString.call(body);
    this.#site = site;
    this.root = this.#parse();
  }

  /** Runs `work`, and blames `node` for any refusal that no inner node has taken. */
  at<T>(node: Node, work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw error instanceof Refusal ? this.error(node, error.message) : error;
    }
  }

  error(node: Node, message: string): OffloadError {
    return this.#invalid(`${message}\n${this.line(node).quote}`, node.start - this.#shift);
  }

  line({ start, end }: Node): SourceLine {
    const [text, from] = [this.#text, start - this.#shift];
    this.#breaks ??= Array.from(text.matchAll(/\n/g), ({ index }) => index);
    const line = this.#breaks.findLastIndex((offset) => offset < from) + 2;
    return { quote: quoteLine(text, from, end - this.#shift), at: `at line ${line} of ${this.title}` };
  }

  /** Where a node starts in the function's text. */
  offsetOf({ start }: Node): number {
    return start - this.#shift;
  }

  textOf(node: Node): string {
    return this.#text.slice(this.offsetOf(node), node.end - this.#shift);
  }

  /** Gives a function that finds the node in its file. It keeps the text, but not the syntax tree. */
  locator({ start }: Node): () => string | undefined {
    return locate.bind(undefined, this.#text, this.#site, start - this.#shift);
  }

  #invalid(message: string, offset: number): OffloadError {
    const place = locate(this.#text, this.#site, offset);
    return new OffloadError('INVALID_KERNEL', `${this.title}: ${message}${place ? `\n  ${place}` : ''}`);
  }

  #parse(): FunctionNode {
    // A method's text is not an expression until it is inside an object. A class becomes the result of an arrow function.
    for (const [before, after] of [
      [/^class\b(?!\s*\()/.test(this.#text) ? '()=>' : '', ''],
      ['({', '})'],
    ]) {
      try {
        const node = parseExpression(before + this.#text + after);
        const member = node.type === 'ObjectExpression' ? node.properties[0] : undefined;
        const root = member?.type === 'Property' ? member.value : node;
        this.#shift = before.length;
        if (root.type === 'ArrowFunctionExpression' || root.type === 'FunctionExpression') return root;
      } catch (error) {
        if (!(error instanceof SyntaxError)) throw error;
        if (error instanceof NestedTooDeeply)
          throw new OffloadError('INVALID_KERNEL', `${this.title}: ${NESTED_TOO_DEEPLY}`);
      }
    }
    const message = 'its body has no source to compile. Write it as an arrow function, not a bound or native one';
    throw this.#invalid(message, 0);
  }
}
