// Calls of the API that take options, each with arguments that are right. They are made on the host.
import * as offlane from 'offlane';
import { histogram, matmul, reduce, scan, sort } from 'offlane/algorithms';
import { configure } from 'offlane/level-zero';
import { fixture } from '../behaviour/images/fixtures.js';
import { lazily } from './spirv-corpus.js';

const { createContext, f32, func, i32, inout, input, kernel, localMemory, sampler, struct, u32 } = offlane;

const host = lazily(() => offlane.selectDevice('host'));
const array = lazily(() => host().alloc(f32, 4));
const product = lazily(() => host().alloc(f32, 4));
const fill = lazily(() =>
  kernel({ args: [inout(f32), f32] }, (k, y, value) => {
    y[0] = value + k.loop.x;
  }),
);
const specialised = lazily(() => fixture('specialised', 'assembled'));
const ignore = () => {};

/** Records a launch, which checks it in full. To run it could take for ever. */
const record = (range, args) => host().createGraph((recorder) => recorder.launch(fill(), range, args));
const recordRange = (range) => record(range, [array(), 1]);

/** By name: what to call, and a function that gives its arguments. */
export const CALLS = {
  createContext: [(devices, options) => createContext(devices, options), () => [[host()], { onError: ignore }]],
  createQueue: [
    (options) => host().createQueue(options),
    () => [{ inOrder: false, profiling: true, mode: 'async', onError: ignore, context: host().context }],
  ],
  alloc: [(options) => host().alloc(f32, 4, options), () => [{ kind: 'shared', context: host().context }]],
  createPicture: [
    (options) => host().createPicture(options),
    () => [{ format: { order: 'rgba', type: 'unorm8' }, size: [2, 2], data: new Uint8Array(16) }],
  ],
  sampler: [sampler, () => [{ addressing: 'repeat', filter: 'linear', normalized: true }]],
  localMemory: [localMemory, () => [64]],
  struct: [struct, () => [{ x: f32, inner: struct({ id: u32 }) }]],
  kernel: [
    (options) => kernel(options, (k, y) => (y[0] = k.table[1] + k.limits.low)),
    () => [
      {
        name: 'k',
        args: [inout(f32)],
        use: { table: [1, 2], limits: { low: 1 } },
        real: f32,
        math: 'fast',
        checked: true,
      },
    ],
  ],
  func: [
    (options) => func(options, (_, x, i) => x[i]),
    () => [{ name: 'f', args: [input(f32), i32], returns: f32, use: {} }],
  ],
  loadProgram: [
    (options) => host().loadProgram(specialised(), options),
    () => [{ specConstants: { 0: 4, 2: true }, buildOptions: '-ffast-math', context: host().context }],
  ],
  canLoad: [(images) => host().canLoad(images), () => [[specialised()]]],
  grid: [recordRange, () => [{ global: [8, 4], local: [4, 2], offset: [1, 0] }]],
  teams: [recordRange, () => [{ teams: 2, threadLimit: 8, tripCount: 100 }]],
  loops: [
    recordRange,
    () => [
      {
        loops: [
          { from: 0, to: 9, step: 2 },
          { from: 5, to: 0, step: -1 },
        ],
        distributeDim: 1,
      },
    ],
  ],
  arguments: [(args) => record(1, args), () => [[array(), 1]]],
  finish: [(options) => host().queue.finish(options), () => [{ signal: new AbortController().signal }]],
  reduce: [(operation, options) => reduce(array(), operation, options), () => ['sum', { real: f32 }]],
  scan: [(options) => scan(array(), 'sum', options), () => [{ exclusive: true, real: f32 }]],
  sort: [(options) => sort(array(), options), () => [{ values: product(), descending: true }]],
  histogram: [(options) => histogram(array(), options), () => [{ bins: 4, from: 0, to: 1 }]],
  matmul: [(options) => matmul(array(), array(), options), () => [{ rows: 2, inner: 2, columns: 2, into: product() }]],
  configure: [
    configure,
    () => [
      { compilationOptions: '-g', memoryPool: { device: { capacity: 2 } }, stagingBytes: 4096, commandMode: 'sync' },
    ],
  ],
};
