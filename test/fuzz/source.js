// Mutations of a kernel's source. They work on its syntax tree, so that what comes out is still a function.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are source text
import { parse } from 'acorn';
import * as offlane from 'offlane';
import { corpus } from '../behaviour/language/corpus.js';
import { mutateText } from './plain.js';

const { bool, f16, f32, f64, func, i32, i64, inout, input, output, struct, u8, u32, u64 } = offlane;

const Point = struct({ x: f32, id: u8 });
const twice = func({ args: [f32], returns: f32 }, (_, x) => x + x);

/** Short kernels, with what the language's own corpus leaves out because JavaScript cannot run it. */
export const SAMPLES = [
  {
    options: { args: [input(f32), output(f32)] },
    body: (k, x, y) => {
      const tile = k.local(k.f32, 64);
      tile[k.localId.x] = x[k.globalId.x];
      for (let step = 32; step > 0; step >>= 1) {
        k.barrier();
        if (k.localId.x < step) tile[k.localId.x] += tile[k.localId.x + step];
      }
      y[k.groupId.x] = tile[0];
    },
  },
  {
    options: { args: [inout(i32), u32] },
    body: (k, y, n) => {
      if (k.globalId.x >= n) return;
      const total = k.subgroup.reduce(y[k.globalId.x], 'max');
      if (k.subgroup.any(total > 3)) k.atomic.add(y, 0, k.subgroup.shuffle(total, 1));
    },
  },
  {
    options: { args: [inout(Point), Point], use: { twice, table: [1, 2.5, 4], limits: { low: 1 } } },
    body: (k, points, by) => {
      const point = points[k.loop.x];
      point.x = k.twice(by.x) + k.table[point.id % 3];
      if (point.id < k.limits.low) k.print('low', point.x, by.id);
    },
  },
  {
    options: { args: [inout(u64), input(f16), bool, i64], real: f32, math: 'fast' },
    body: ({ globalId: { x: i }, u64: cast, array, i32: int }, y, halves, flag, m) => {
      const counts = array(int, 4);
      for (const half of halves) counts[Math.floor(half) & 3]++;
      y[i] = flag ? cast(counts[i & 3]) << m : BigInt.asUintN(40, y[i] / 3n);
    },
  },
  {
    options: { args: [inout(f64), i32], checked: false },
    body: (k, y, n) => {
      const i = k.globalId.y * n + k.globalId.x;
      let [a, b] = [y[i], 0];
      while (b < n && a < 4) [a, b] = [Math.abs(a) ** 2 + 0.25, b + 1];
      y[i] = b / n;
    },
  },
];

const words = (text) => text.trim().split(/\s+/);
const lines = (text) => text.trim().split(/\s*\n\s*/);

const OPERATORS = [
  words('+ - * / % ** & | ^ << >> >>> < <= > >= == != === !== && || ?? , in instanceof'),
  words('= += -= *= /= %= **= &= |= ^= <<= >>= >>>= &&= ||= ??='),
];

const LITERALS =
  words(`0 1 -1 -0 2 0.5 31 32 64 255 1e9 2147483648 4294967296 9007199254740993 1e19 1e308 5e-324 NaN Infinity
  0n 1n -1n 64n 9223372036854775808n 99999999999999999999999n true false null undefined 'x' 'length' '__proto__' [] ({})`);

const MEMBERS =
  words(`x y z w length constructor __proto__ toString local array barrier print atomic subgroup group loop
  random randomBits bitcast popcount clz64 fma rsqrt erf localId globalSize groupCount bool i8 u16 i32 u64 f16 f32 f64
  add min max exchange compareExchange load store reduce inclusiveScan exclusiveScan broadcast shuffle any all lane size
  abs floor ceil round trunc sign sqrt pow exp log2 sin atan2 hypot imul clz32 fround PI asIntN isInteger isFinite`);

/** `@` stands for the code that was there, and `#` for any expression. */
const EXPRESSION_FORMS = [
  ...words('-(@) +(@) ~(@) !(@) (@)|0 (@)>>>0 (@)/(#) (@)%(#) (@)**(#) (@)<(#) (@)&&(#) (#)??(@) (#,@) (#)?(@):(#)'),
  ...words('(@)[#] (@)?.[#] (@)(#) [@,#][#] [...(@)] ({a:@}).a ({...(@)}) ({[#]:@}) `${@}` (v=>v)(@) ((v=#)=>@)()'),
  ...words('Math.min(@,#) Math.round(@) Math.imul(@,#) Math.max(...(@)) Number(@) BigInt(@) BigInt.asIntN(#,@)'),
  ...words('k.f32(@) k.u8(@) k.i64(@) k.bitcast(k.u32,@) k.subgroup.reduce(@) k.group.broadcast(@,#) k.array(k.i32,#)'),
  ...['typeof (@)', 'void (@)', 'delete (@)', 'new (@)', '(function () { return @; })()'],
];

const STATEMENT_FORMS = lines(`
  ;
  { @ @ }
  if (#) { @ }
  if (#) { @ } else { return; }
  { if (#) break; @ }
  { if (#) continue; @ }
  { if (#) return #; @ }
  { k.barrier(); @ }
  { k.print(#); @ }
  for (let v = 0; v < (#); v++) { @ }
  for (const v of (#)) { @ }
  for (;;) { @ }
  do { @ } while (#);
  out: { if (#) break out; @ }
  switch (#) { case 1: @ case (#): break; default: return; }
  (() => { @ })();
  { const [v = #, ...w] = (#); @ }
  { const { x: v, ...w } = (#); @ }
  try { @ } finally {}
`);

function nodesOf(node) {
  const children = Object.values(node).flat();
  return [node, ...children.filter((child) => typeof child?.type === 'string').flatMap(nodesOf)];
}

/** The nodes of the one function that the text is. Nothing else is accepted, so evaluating the text runs no code. */
function nodesOfFunction(text) {
  const { body } = parse(`(${text})`, { ecmaVersion: 2023, preserveParens: true });
  const root = body[0].expression.expression;
  if (body.length > 1 || !/Function/.test(root?.type)) throw new SyntaxError('this is not one function');
  return nodesOf(root).slice(1);
}

function changeOneNode(text, nodes, random) {
  // Offsets count the parenthesis that `nodesOfFunction` adds.
  const quote = ({ start, end }) => text.slice(start - 1, end - 1);
  const replace = ({ start, end }, code) => text.slice(0, start - 1) + code + text.slice(end - 1);
  const pick = (pattern, among = nodes) => random.pick(among.filter(({ type }) => pattern.test(type))) ?? nodes[0];
  const isNear = (node) => (other) => other.end <= node.end && other.start > node.start - 200;
  const nearby = (node) => quote(pick(/Expression|Literal/, nodes.filter(isNear(node))));
  const anyExpression = (node) => (random.chance(0.3) ? random.pick(LITERALS) : nearby(node));
  const fill = (forms, node) =>
    random.pick(forms).replace(/[@#]/g, (mark) => (mark === '@' ? quote(node) : anyExpression(node)));
  const withOperator = (node) => {
    const operator = random.pick(OPERATORS[Number(node.type === 'AssignmentExpression')]);
    return node.right ? `(${quote(node.left)} ${operator} (${quote(node.right)}))` : '';
  };
  const change = (pattern, write) => () => {
    const node = pick(pattern);
    return replace(node, write(node));
  };
  return random.choose([
    [3, change(/Expression|Literal/, (node) => `(${fill(EXPRESSION_FORMS, node)})`)],
    [2, change(/Expression|Identifier/, (node) => `(${anyExpression(node)})`)],
    [2, change(/Literal/, () => `(${random.pick(LITERALS)})`)],
    [2, change(/Binary|Logical|AssignmentExpression/, withOperator)],
    [1, change(/Identifier/, () => quote(pick(/Identifier/)))],
    [2, change(/Member/, (node) => `${quote(node.object ?? node)}.${random.pick(MEMBERS)}`)],
    [3, change(/Statement/, (node) => fill(STATEMENT_FORMS, node))],
    [1, () => mutateText(text, random, [...MEMBERS, ...LITERALS])],
  ]);
}

/** Tries again until JavaScript itself accepts the function. */
function mutateOnce({ text, nodes }, random) {
  for (;;) {
    const changed = changeOneNode(text, nodes, random);
    try {
      return { text: changed, nodes: nodesOfFunction(changed), body: new Function(`return (${changed})`)() };
    } catch {
      // It is no function, or it is nested too deeply for Node.
    }
  }
}

const parsed = ({ options, body }) => ({ options, text: String(body), nodes: nodesOfFunction(String(body)) });
const cases = Object.values(corpus({ ...offlane, kernel: (options, body) => ({ options, body }) }));

export const SHORT_KERNELS = SAMPLES.map(parsed);
export const LONG_KERNELS = cases.map(({ kernel }) => parsed(kernel));

export function mutateSource(original, random) {
  let mutant = original;
  for (let count = random.pick([1, 1, 2, 3]); count > 0; count--) mutant = mutateOnce(mutant, random);
  return { options: original.options, text: mutant.text, body: mutant.body };
}
