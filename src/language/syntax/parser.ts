/**
 * Acorn, with a limit on its depth. It catches an overflow of the stack itself, but then tests a regular expression, and
 * V8 ends the process if it must compile one with no stack left.
 */
import { type Expression, Parser, type Program } from 'acorn';
import { SOURCE_LIMITS } from '../limits.js';

export class NestedTooDeeply extends SyntaxError {}

/** Every cycle of the parser's calls passes through one of these. Each counts by the stack that its cycle takes. */
const LEVELS_OF_METHOD = {
  parseStatement: 1,
  parseMaybeAssign: 1,
  parseExprOp: 1,
  parseMaybeUnary: 1,
  parseExprAtom: 2,
  parseSubscripts: 2,
  parseBindingAtom: 2,
};

type Method = (this: BoundedParser, ...args: unknown[]) => unknown;

class BoundedParser extends Parser {
  #depth = 0;

  static {
    const inherited = Parser.prototype as unknown as Record<string, Method>;
    for (const [name, levels] of Object.entries(LEVELS_OF_METHOD)) {
      const counted: Method = function (...args) {
        this.#depth += levels;
        if (this.#depth > SOURCE_LIMITS.nesting) throw new NestedTooDeeply();
        const node = inherited[name].apply(this, args);
        this.#depth -= levels;
        return node;
      };
      Object.assign(BoundedParser.prototype, { [name]: counted });
    }
  }
}

/** A function's text is cut out of its surroundings, so it may use what only they allow. */
const OPTIONS = {
  ecmaVersion: 'latest',
  allowImportExportEverywhere: true,
  allowReturnOutsideFunction: true,
  allowSuperOutsideMethod: true,
  checkPrivateFields: false,
} as const;

/** Throws a `SyntaxError`. */
export function parseExpression(text: string): Expression {
  return BoundedParser.parseExpressionAt(text, 0, OPTIONS);
}

/** Throws a `SyntaxError`. */
export function parseScript(text: string, isModule: boolean): Program {
  return BoundedParser.parse(text, { ...OPTIONS, sourceType: isModule ? 'module' : 'script' });
}
