/**
 * Reads the C++ name in a symbol of the Itanium ABI: that of a variable, of a function without its parameters, or of the
 * type after which SYCL names a kernel. It knows types and literals, but no other expressions.
 */
import { attempt } from '../core/attempt.js';

const BUILT_IN_TYPES: Readonly<Record<string, string | undefined>> = {
  ...{ v: 'void', w: 'wchar_t', b: 'bool', c: 'char', a: 'signed char', h: 'unsigned char', s: 'short' },
  ...{ t: 'unsigned short', i: 'int', j: 'unsigned', l: 'long', m: 'unsigned long', x: 'long long' },
  ...{ y: 'unsigned long long', n: '__int128', o: 'unsigned __int128', f: 'float', d: 'double', e: 'long double' },
  ...{ z: '...', Dh: 'half', DF16_: '_Float16', DF16b: '__bf16', Dn: 'nullptr_t', Da: 'auto' },
  ...{ Ds: 'char16_t', Di: 'char32_t', Du: 'char8_t' },
};
const ABBREVIATIONS: Readonly<Record<string, string | undefined>> = {
  ...{ a: 'allocator', b: 'basic_string', s: 'string', i: 'istream', o: 'ostream', d: 'iostream' },
};
const DECLARATORS: Readonly<Record<string, string>> = { P: '*', R: '&', O: '&&', C: ' _Complex', Dp: '...' };
/** A lambda's own scope, in which a command group declares its kernel's name, says nothing to a reader. */
const LAMBDA_BODY = /(^|::)\{lambda#\d+\}::operator\(\)(<.*>)?$/;

/** Substitutions let a name double in length with each few letters of its symbol. */
const MOST_LENGTH = 2 ** 13;
const MOST_DEPTH = 128;

const within = (scope: string, name: string) => (scope ? `${scope}::${name}` : name);

/** Each method throws on what it cannot read. */
class Demangler {
  #rest: string;
  #depth = 0;
  readonly #substitutions: string[] = [];

  constructor(symbol: string) {
    this.#rest = symbol;
  }

  read(): string {
    return this.#need(/^_Z(TS)?/)[1] ? this.#type() : this.#name();
  }

  #take(pattern: RegExp): RegExpExecArray | null {
    const match = pattern.exec(this.#rest);
    if (match) this.#rest = this.#rest.slice(match[0].length);
    return match;
  }

  #need(pattern: RegExp): RegExpExecArray {
    return this.#take(pattern) ?? this.#fail();
  }

  #fail(): never {
    throw new SyntaxError('not a name that can be read');
  }

  #nested(read: () => string): string {
    const text = ++this.#depth > MOST_DEPTH ? this.#fail() : read();
    this.#depth--;
    return text.length > MOST_LENGTH ? this.#fail() : text;
  }

  #keep(text: string): string {
    this.#substitutions.push(text.length > MOST_LENGTH ? this.#fail() : text);
    return text;
  }

  /** Up to the `E` that ends it. */
  #list(read: () => string): string {
    let text = '';
    while (!this.#take(/^E/)) text = this.#nested(() => [text, read()].filter(Boolean).join(', '));
    return text;
  }

  #identifier(): string {
    const length = Number(this.#need(/^L?(\d+)/)[1]);
    const text = this.#rest.slice(0, length);
    this.#rest = this.#rest.slice(length);
    return text.length === length ? text : this.#fail();
  }

  /** Empty for a namespace that nobody writes. */
  #unqualified(): string {
    const ordinal = () => Number(this.#need(/^(\d*)_/)[1] || -1) + 2;
    let name: string;
    if (this.#take(/^Ul/)) {
      this.#list(() => this.#type());
      name = `{lambda#${ordinal()}}`;
    } else if (this.#take(/^Ut/)) name = `{unnamed#${ordinal()}}`;
    else if (this.#take(/^cl/)) name = 'operator()';
    else if (this.#take(/^([CD]\d|[a-z][a-zA-Z])/)) name = '{operator}';
    else name = this.#identifier().replace(/^(_V1|_GLOBAL__N.*)$|^__sycl_kernel_/, '');
    while (this.#take(/^B/)) this.#identifier();
    return name;
  }

  #substitution(): string | undefined {
    const [, index, letter] = this.#take(/^S(?:([\dA-Z]*)_|([absiod]))/) ?? [];
    if (letter) return `std::${ABBREVIATIONS[letter]}`;
    if (index === undefined) return undefined;
    return this.#substitutions[index ? Number.parseInt(index, 36) + 1 : 0] ?? this.#fail();
  }

  #withArguments(template: string): string {
    return this.#take(/^I/) ? `${template}<${this.#list(() => this.#argument())}>` : template;
  }

  #argument(): string {
    if (this.#take(/^J/)) return this.#list(() => this.#argument());
    if (this.#take(/^X(ad)?(?=L)/)) return this.#list(() => this.#argument());
    if (this.#take(/^L_Z/)) return this.#function();
    if (!this.#take(/^L/)) return this.#type();
    const type = this.#type();
    const value = this.#need(/^(n?[\da-f]*)E/)[1].replace('n', '-');
    return type === 'bool' ? String(value === '1') : value || type;
  }

  /** Its parameters are read only for their substitutions. */
  #function(): string {
    const name = this.#name();
    this.#list(() => this.#type());
    return name;
  }

  /** Every prefix can be substituted. The whole is left to the caller, since only a type can be. */
  #qualified(): string {
    let name = this.#take(/^St/) ? 'std' : this.#substitution();
    let isKept = true;
    while (!this.#take(/^E/)) {
      if (!isKept) this.#keep(name!);
      if (this.#rest.startsWith('I')) name = this.#withArguments(name ?? this.#fail());
      else if (this.#take(/^T\d*_/)) name = 'auto';
      else name = [name, this.#unqualified()].filter(Boolean).join('::');
      this.#take(/^M/);
      isKept = false;
    }
    return name ?? this.#fail();
  }

  #name(): string {
    return this.#nested(() => {
      if (this.#take(/^N[rVK]*[RO]?/)) return this.#qualified();
      if (this.#take(/^Z/)) {
        const local = within(this.#function().replace(LAMBDA_BODY, ''), this.#name());
        this.#take(/^(_\d|__\d+_)/);
        return local;
      }
      const known = this.#substitution();
      const name = known ?? within(this.#take(/^St/) ? 'std' : '', this.#unqualified());
      if (!known && this.#rest.startsWith('I')) this.#keep(name);
      return this.#withArguments(name);
    });
  }

  #type(): string {
    const builtIn = this.#take(/^([a-z]|D[hnasiu]|DF16[_b])/)?.[0];
    if (builtIn) return BUILT_IN_TYPES[builtIn] ?? this.#fail();
    const known = this.#substitution();
    if (known !== undefined) return this.#rest.startsWith('I') ? this.#keep(this.#withArguments(known)) : known;
    return this.#keep(this.#nested(() => this.#compoundType()));
  }

  #compoundType(): string {
    const declarator = this.#take(/^([PROC]|Dp)/)?.[0];
    if (declarator) return this.#type() + DECLARATORS[declarator];
    const qualifiers = this.#take(/^(U\d+AS\d+|[rVK])+/)?.[0];
    if (qualifiers) return (qualifiers.endsWith('K') ? 'const ' : '') + this.#type();
    const length = this.#take(/^(?:A|Dv)(\d*)_/)?.[1];
    if (length !== undefined) return `${this.#type()}[${length}]`;
    if (this.#take(/^FY?/)) return `${this.#type()}(${this.#list(() => this.#type())})`;
    if (!this.#take(/^T\d*_/)) return this.#name();
    return this.#rest.startsWith('I') ? this.#withArguments(this.#keep('auto')) : 'auto';
  }
}

/** The identifier with which a symbol ends, as that of a local class does. */
function lastIdentifier(symbol: string): string | undefined {
  for (const { 0: digits, index } of symbol.matchAll(/\d+/g)) {
    if (index + digits.length + Number(digits) === symbol.length) return symbol.slice(index + digits.length);
  }
  return undefined;
}

/** A symbol that is not mangled, or that cannot be read, is its own name. */
export function readableName(symbol: string): string {
  // icpx puts a prefix before the symbols of static variables, which is different in each translation unit.
  const mangled = symbol.replace(/^\w{1,64}?____(?=ZL|ZN|ZZ)/, '_');
  if (!mangled.startsWith('_Z') || mangled.length > MOST_LENGTH) return symbol;
  return (
    attempt(() => new Demangler(mangled).read()) || (mangled.startsWith('_ZTSZ') && lastIdentifier(mangled)) || symbol
  );
}
