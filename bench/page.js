// Puts a run's figures into docs/performance.md, between the marks for its type of device.
import { readFileSync, writeFileSync } from 'node:fs';
import { drawChart } from './chart.js';

const inDocs = (name) => new URL(`../docs/${name}`, import.meta.url);

function markdownTable([headings, ...rows]) {
  const rule = headings.map((_, column) => (column === 0 ? '---' : '---:'));
  return [headings, rule, ...rows].map((cells) => `| ${cells.map((cell) => cell.trim()).join(' | ')} |`).join('\n');
}

function writeChart(type, series) {
  if (series.length === 0) return [];
  const name = `performance-${type}.svg`;
  const title = `Offlane's speed on the ${type.toUpperCase()}, as a multiple of its peers'`;
  writeFileSync(inDocs(name), drawChart(title, series));
  return [`![${title}](${name})`];
}

/** `tables` is a list of `{ title, rows }`, and `series` goes to the chart. The summary's targets are left out. */
export function writePage({ type, setting, summary, tables, series }) {
  const blocks = [
    setting,
    markdownTable(summary.map(([claim, measured]) => [claim, measured])),
    ...writeChart(type, series),
    ...tables.flatMap(({ title, rows }) => [`### ${title}`, markdownTable(rows)]),
  ];
  const [start, end] = [`<!-- ${type} figures -->`, `<!-- end of ${type} figures -->`];
  const page = readFileSync(inDocs('performance.md'), 'utf8');
  const [before, after] = [page.split(start)[0], page.split(end)[1]];
  if (after === undefined) throw new Error(`docs/performance.md has lost its mark ${end}`);
  writeFileSync(inDocs('performance.md'), before + [start, ...blocks, end].join('\n\n') + after);
}
