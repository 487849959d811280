// Draws ratios as bars on a logarithmic scale. They start from 1, so slower points left and faster points right.

const COLOURS = ['#0072b2', '#e69f00', '#009e73', '#cc79a7'];
const WIDTH = 760;
const PLOT = { left: 150, right: WIDTH - 50, top: 76 };
const BAR_HEIGHT = 13;
const GROUP_GAP = 12;

function tag(name, attributes, content = '') {
  const written = Object.entries(attributes).map(([key, value]) => ` ${key}="${value.toFixed?.(1) ?? value}"`);
  return `<${name}${written.join('')}>${content}</${name}>`;
}

const text = (x, y, anchor, content) => tag('text', { x, y, 'text-anchor': anchor }, content);

/** `series` is a list of `{ series: name, bars: { kernel: ratio } }`. Gives the text of an SVG file. */
export function drawChart(title, series) {
  const kernels = Object.keys(series[0].bars);
  const powers = series.flatMap(({ bars }) => Object.values(bars).map(Math.log2));
  const [lowest, highest] = [Math.floor(Math.min(-1, ...powers)), Math.ceil(Math.max(1, ...powers))];
  const xOf = (power) => PLOT.left + ((PLOT.right - PLOT.left) * (power - lowest)) / (highest - lowest);
  const groupHeight = series.length * BAR_HEIGHT + GROUP_GAP;
  const bottom = PLOT.top + kernels.length * groupHeight;

  const grid = Array.from({ length: highest - lowest + 1 }, (_, index) => lowest + index).flatMap((power) => [
    tag('line', { x1: xOf(power), x2: xOf(power), y1: PLOT.top - 6, y2: bottom, stroke: power ? '#ddd' : '#444' }),
    text(xOf(power), bottom + 16, 'middle', `${2 ** power}×`),
  ]);
  const legend = series.flatMap(({ series: name }, index) => {
    const x = 16 + index * 180;
    return [tag('rect', { x, y: 40, width: 12, height: 12, fill: COLOURS[index] }), text(x + 18, 50, 'start', name)];
  });
  const groups = kernels.flatMap((kernel, row) => {
    const top = PLOT.top + row * groupHeight;
    const bars = series.flatMap(({ bars: { [kernel]: ratio } }, index) => {
      const [start, end, y] = [xOf(0), xOf(Math.log2(ratio)), top + index * BAR_HEIGHT];
      const shape = { x: Math.min(start, end), y, width: Math.abs(end - start), height: BAR_HEIGHT - 2 };
      const label =
        ratio < 1 ? text(end - 4, y + 10, 'end', ratio.toFixed(2)) : text(end + 4, y + 10, 'start', ratio.toFixed(2));
      return [tag('rect', { ...shape, fill: COLOURS[index] }), label];
    });
    return [text(16, top + (groupHeight - GROUP_GAP) / 2 + 3, 'start', kernel), ...bars];
  });

  const height = bottom + 30;
  const parts = [
    tag('title', {}, title),
    tag('rect', { width: WIDTH, height, fill: 'white' }),
    tag('text', { x: 16, y: 24, 'font-size': 15, 'font-weight': 'bold' }, title),
    ...legend,
    ...grid,
    ...groups,
  ];
  const frame = {
    xmlns: 'http://www.w3.org/2000/svg',
    width: WIDTH,
    height,
    'font-family': 'sans-serif',
    'font-size': 12,
  };
  return `${tag('svg', frame, `\n${parts.join('\n')}\n`)}\n`;
}
