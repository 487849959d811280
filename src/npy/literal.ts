/** The Python literals that make up a header. Tuples and lists both become arrays. */
export type Literal = string | number | boolean | Literal[] | Map<Literal, Literal>;

const TOKEN = /\s*(u?'(?:[^'\\]|\\.)*'|u?"(?:[^"\\]|\\.)*"|\d+L?|True|False|[{}()[\]:,]|$)/y;
const CLOSERS: Partial<Record<string, string>> = { '(': ')', '[': ']', '{': '}' };
const MOST_NESTING = 32;

class Parser {
  readonly #text: string;
  #at = 0;
  /** Empty at the end. */
  #token = '';

  constructor(text: string) {
    this.#text = text;
    this.#take();
  }

  whole(): Literal {
    const value = this.#value(0);
    this.#expect('');
    return value;
  }

  #value(depth: number): Literal {
    const token = this.#take();
    if (token === 'True' || token === 'False') return token === 'True';
    if (/^\d/.test(token)) return Number.parseInt(token, 10);
    if (/['"]$/.test(token)) return token.replace(/^u?./, '').slice(0, -1);
    const closer = CLOSERS[token];
    if (!closer || depth > MOST_NESTING) throw this.#unexpected();
    if (closer !== '}') return this.#items(closer, () => this.#value(depth + 1));
    const entry = () => {
      const key = this.#value(depth + 1);
      this.#expect(':');
      return [key, this.#value(depth + 1)] as const;
    };
    return new Map(this.#items(closer, entry));
  }

  #items<Item>(closer: string, read: () => Item): Item[] {
    const items: Item[] = [];
    while (this.#token !== closer) {
      items.push(read());
      if (this.#token !== closer) this.#expect(',');
    }
    this.#take();
    return items;
  }

  #expect(token: string): void {
    if (this.#take() !== token) throw this.#unexpected();
  }

  #take(): string {
    TOKEN.lastIndex = this.#at;
    const match = TOKEN.exec(this.#text);
    if (!match) throw this.#unexpected();
    const taken = this.#token;
    this.#token = match[1];
    this.#at = TOKEN.lastIndex;
    return taken;
  }

  #unexpected(): SyntaxError {
    return new SyntaxError(`unexpected text near character ${this.#at}`);
  }
}

/** Throws a `SyntaxError`. */
export function parseLiteral(text: string): Literal {
  return new Parser(text).whole();
}
