export { filter } from './filter.js';
export { type HistogramOptions, histogram } from './histogram.js';
export { type MapOptions, map } from './map.js';
export { type MatmulOptions, matmul } from './matmul.js';
export type { NumericType, RealOption } from './operands.js';
export { reduce, type SumOf } from './reduce.js';
export { type ScanOptions, scan } from './scan.js';
export { type SortOptions, sort } from './sort.js';
export type { Combiner } from './tiles.js';
