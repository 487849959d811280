const QUOTED_WIDTH = 100;

/** The line of `text` that holds `start`, cut to a window if it is minified, with carets under it up to `end`. */
export function quoteLine(text: string, start: number, end: number): string {
  const lineStart = start === 0 ? 0 : text.lastIndexOf('\n', start - 1) + 1;
  const column = start - lineStart;
  const [line] = text.slice(lineStart, start + QUOTED_WIDTH).split('\n', 1);
  const indent = Math.min(column, line.search(/\S|$/));
  const from = column + 1 - indent > QUOTED_WIDTH * 0.75 ? column + 1 - QUOTED_WIDTH / 2 : indent;
  const shown = line
    .slice(from, from + QUOTED_WIDTH)
    .replaceAll('\t', ' ')
    .trimEnd();
  const caret = column - from;
  const width = Math.max(1, Math.min(end - start, shown.length - caret));
  return `    ${shown}\n    ${' '.repeat(caret)}${'^'.repeat(width)}`;
}

/** `OFFLANE_CHECK=1` has the host check each access to memory, and the front ends keep the line of each. */
export function checksAccesses(): boolean {
  return !['', '0', 'off'].includes(process.env.OFFLANE_CHECK ?? '');
}
