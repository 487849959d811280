// Shows how the time and memory of a build grow with a kernel's size, for kernels of several shapes.
// usage: node --expose-gc scripts/measure-build-time.js [--steps N] [--language OpenCL|TypeScript] [SHAPE...]
import { execFileSync } from 'node:child_process';
import { parseArgs } from 'node:util';
import { GCProfiler } from 'node:v8';
import { generateC } from '../dist/codegen/c/generate.js';
import { generatePtx } from '../dist/codegen/ptx/generate.js';
import { generator as wasm } from '../dist/codegen/wasm/generate.js';
import { f32, inout, kernel } from '../dist/index.js';
import { FIRST_VARIANT } from '../dist/plugins/host/kernel.js';
import { HOPPER, idealFacts, sourceOf } from '../test/ptx/support.js';
import { findTool } from '../test/support/tools.js';

const GROWTH = 10;
const CLANG_FLAGS = '-w -c -x cl -cl-std=CL1.2 -O0 --target=spir64 -emit-llvm - -o -'.split(' ');

/** One step of a kernel, in the syntax that the two languages share. `n` counts the steps. */
const SHAPES = {
  straight: (n) => `a = a * b + x[i + ${n}]; b = b - a * 0.5;`,
  variables: (n) => `REAL v${n} = x[i + ${n}]; if (v${n} > a) a = ${n === 0 ? 'b' : `v${n - 1}`} * b;`,
  branches: (n) => `if (a > x[i + ${n}]) { a = a * b; x[i] = a; } else b = b + ${n};`,
  loops: (n) => `for (INT j = 0; j < count; j++) a = a * b + x[j + ${n}];`,
  calls: (n) => `a = blend(a, x[i + ${n}]);`,
  barriers: (n) => `tile[lane] = a; BARRIER; a = a * b + tile[(lane + ${n}) & 63]; BARRIER;`,
};

const pipe = (tool, args, input) => execFileSync(findTool(tool), args, { input, maxBuffer: Infinity });
const spell = (text, words) => text.replace(/\b[A-Z]+\b/g, (word) => words[word]);

/** Each does what is no part of Offlane, and gives a function that does the rest and gives SPIR-V. */
const LANGUAGES = {
  OpenCL(steps) {
    const text = `float blend(float p, float q) { if (p > q) return p - q; return p * q + 1; }
      kernel void big(global float *x) {
        local float tile[64];
        int i = get_global_id(0), lane = get_local_id(0), count = x[0];
        float a = x[i], b = x[1];
        ${spell(steps, { REAL: 'float', INT: 'int', BARRIER: 'barrier(CLK_LOCAL_MEM_FENCE)' })}
        x[i] = a + b;
      }`;
    const bitcode = pipe('clang-15', [...CLANG_FLAGS, '-cl-single-precision-constant'], text);
    const spirv = pipe('llvm-spirv-19', ['-', '-o', '-'], bitcode);
    return () => spirv;
  },
  TypeScript(steps) {
    const text = `const blend = (p, q) => { if (p > q) return p - q; return p * q + 1; };
      const tile = k.local(k.f32, 64), i = k.globalId.x, lane = k.localId.x, count = x[0] | 0;
      let a = x[i], b = x[1];
      ${spell(steps, { REAL: 'const', INT: 'let', BARRIER: 'k.barrier()' })}
      x[i] = a + b;`;
    return () => kernel({ args: [inout(f32)] }, new Function('k', 'x', text)).toSpirv();
  },
};

const GENERATORS = {
  WebAssembly: (source) => wasm.generate(source, FIRST_VARIANT),
  C: (source) => generateC(source, FIRST_VARIANT, 'avx512'),
  PTX: (source) => generatePtx(source, { ...HOPPER, facts: idealFacts({ groupSize: [64, 1, 1] }) }),
};

/** Time on the processor, which other work disturbs less than time on the clock, and how far the heap grew. */
function measure(action) {
  globalThis.gc();
  const profiler = new GCProfiler();
  const [before, start] = [process.memoryUsage().heapUsed, process.cpuUsage()];
  profiler.start();
  const result = action();
  const { user, system } = process.cpuUsage(start);
  const heaps = profiler.stop().statistics.map(({ beforeGC }) => beforeGC.heapStatistics.usedHeapSize);
  const mib = (Math.max(process.memoryUsage().heapUsed, ...heaps) - before) / 2 ** 20;
  return { result, ms: (user + system) / 1000, mib };
}

function measureStages(toSpirv) {
  const front = measure(() => sourceOf(toSpirv()));
  return [front, ...Object.values(GENERATORS).map((generate) => measure(() => generate(front.result)))];
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { steps: { type: 'string', default: '100' }, language: { type: 'string' } },
});
const sizes = [Number(values.steps), Number(values.steps) * GROWTH];
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);

console.log(`At ${sizes.join(' and ')} steps: ms of processor time, and MiB of heap.`);
row('Language', 'Shape', 'To valid SPIR-V', ...Object.keys(GENERATORS), 'Heap');
for (const language of values.language ? [values.language] : Object.keys(LANGUAGES)) {
  for (const shape of positionals.length > 0 ? positionals : Object.keys(SHAPES)) {
    const stepsOf = (length) => Array.from({ length }, (_, n) => SHAPES[shape](n)).join('\n');
    const [small, large] = sizes.map((size) => LANGUAGES[language](stepsOf(size)));
    // The engine compiles the compiler as it runs, so the small kernel is measured again once that has settled.
    const [, after, before] = [small, large, small].map(measureStages);
    const times = before.map(({ ms }, stage) => `${Math.round(ms)}, ${Math.round(after[stage].ms)}`);
    const heaps = [before, after].map((stages) => Math.round(Math.max(...stages.map(({ mib }) => mib))));
    row(language, shape, ...times, heaps.join(', '));
  }
}
