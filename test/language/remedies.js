// Finds the remedies in the compiler's messages: the sentences that tell the reader to do something.
import { readdirSync, readFileSync } from 'node:fs';
import { parse } from 'acorn';
import { childrenOf } from '../../dist/language/syntax/tree.js';

const folder = new URL('../../dist/language/', import.meta.url);
/** A sentence that starts with one of these says what is, and not what to do. */
const STATEMENT = /^(A|An|As|It|Its|The|There|This|JavaScript|Array|Math|Number|Object)\b/;

function textOf(node) {
  if (node.type === 'TemplateLiteral') return node.quasis.map(({ value }) => value.cooked).join('\0');
  return node.type === 'Literal' && typeof node.value === 'string' ? node.value : '';
}

/** Each is given up to the first value that it quotes. */
export function remediesInSource() {
  const files = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.js'));
  const nodes = files.map((name) =>
    parse(readFileSync(new URL(name, folder), 'utf8'), { ecmaVersion: 'latest', sourceType: 'module' }),
  );
  for (const node of nodes) nodes.push(...childrenOf(node));
  const sentences = nodes.flatMap((node) => textOf(node).split(/\. (?=[A-Z])/));
  const remedies = sentences.filter((sentence) => /^[A-Z][a-z]+ \S/.test(sentence) && !STATEMENT.test(sentence));
  return [...new Set(remedies.map((remedy) => remedy.split('\0')[0]))];
}
