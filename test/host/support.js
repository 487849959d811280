// Runs kernels written in the IR's text form through the vectoriser, each emitter and the real pool.
import assert from 'node:assert/strict';
import { emitKernel, symbolOf, translationUnit } from '../../dist/codegen/c/emit.js';
import { instructionSet, memoryFeatures } from '../../dist/codegen/c/instruction-sets.js';
import { compileC, findToolchains } from '../../dist/codegen/c/toolchain.js';
import { vectorise } from '../../dist/codegen/vector/vectorise.js';
import { emitWasm } from '../../dist/codegen/wasm/emit.js';
import { layOutParameters } from '../../dist/core/parameters.js';
import { writeScalar } from '../../dist/ir/evaluate.js';
import { Interpreter } from '../../dist/ir/interpreter/interpreter.js';
import { parseFunc } from '../../dist/ir/text/parse.js';
import { Heap } from '../../dist/plugins/host/heap.js';
import { HostKernel } from '../../dist/plugins/host/kernel.js';
import { NativeLoader } from '../../dist/plugins/host/native-loader.js';
import { Pool } from '../../dist/plugins/host/pool.js';
import { HostQueue } from '../../dist/plugins/host/queue.js';

const heap = new Heap();
const pool = new Pool(heap, 2);
const queue = new HostQueue(pool, false);
let loader;

function wasmEmitter(width) {
  const emit = (programs) => programs.map((each) => ({ kind: 'wasm', module: new WebAssembly.Module(emitWasm(each)) }));
  return {
    title: `WebAssembly, ${width} lanes`,
    width,
    features: { maskedStores: false, byteLanes: false, mostTableBytes: 0 },
    emit,
    skip: false,
  };
}

function cEmitter(compiler, toolchain, setName, registers, callsToScatter = false) {
  const set = instructionSet(setName);
  const width = (registers * set.vectorBytes) / 4;
  const emit = (programs) => {
    const kernels = programs.map((program, index) =>
      emitKernel(program, index, { set, callsBack: false, callsToScatter }),
    );
    const bytes = compileC({ ...toolchain, instructionSet: setName }, translationUnit(set, kernels));
    loader ??= new NativeLoader(toolchain);
    const { find } = loader.load(bytes);
    return programs.map((_, index) => find(symbolOf(index)));
  };
  const skip = !toolchain && `needs ${compiler}`;
  const title = `${compiler}, ${setName}, ${width} lanes${callsToScatter ? ', as a draft' : ''}`;
  const features = { ...memoryFeatures(set), ...(callsToScatter && { callsToScatter, byteLanes: false }) };
  return { title, width, features, emit, skip };
}

/** One for each instruction set that this processor has. */
function cEmitters(compiler, registers, callsToScatter) {
  const [toolchain] = findToolchains(compiler);
  const sets = ['avx512', 'avx2', 'portable'];
  const usable = sets.slice(sets.indexOf(toolchain?.instructionSet ?? 'portable'));
  return usable.map((setName) => cEmitter(compiler, toolchain, setName, registers, callsToScatter));
}

export const emitters = [
  ...[4, 16].map(wasmEmitter),
  ...cEmitters('gcc', 1),
  ...cEmitters('clang-22', 2),
  ...cEmitters('gcc', 1, true).slice(0, 1),
];

const padded = (sizes, rest) => [0, 1, 2].map((axis) => sizes?.[axis] ?? rest);

function launch(kernel, types, { global, local, offset }, args) {
  const { offsets, bytes } = layOutParameters(kernel.parameters);
  const block = new DataView(new ArrayBuffer(bytes));
  const spans = args.map((arg) => ArrayBuffer.isView(arg) && heap.allocate(arg.byteLength));
  for (const [index, span] of spans.entries()) {
    if (span) heap.bytesAt(span).set(new Uint8Array(args[index].buffer));
    writeScalar(block, offsets[index], span ? 'i64' : types[index], span ? BigInt(span.start) : args[index]);
  }
  const groupSize = padded(local, 1);
  const groupCount = padded(global, 1).map((size, axis) => size / groupSize[axis]);
  const grid = { dimensions: global.length, groupCount, groupSize, globalOffset: padded(offset, 0) };
  const extents = Float64Array.from(args, (arg) => arg.byteLength ?? 0);
  queue.launch(kernel, { id: 1, ...grid, small: true, args: new Uint8Array(block.buffer), extents });
  assert.ok(queue.record().waitSync(60_000), 'the kernel did not finish');
  for (const [index, span] of spans.entries()) {
    if (!span) continue;
    new Uint8Array(args[index].buffer).set(heap.bytesAt(span).subarray(0, args[index].byteLength));
    heap.free(span);
  }
  const [fault] = queue.takeFaults();
  if (fault) throw fault.error;
}

/** Gives a function `(grid, args)` for each kernel, which changes the typed arrays among its arguments. */
export function compile(emitter, texts, layout = 'rows', facts = {}) {
  const funcs = texts.map(parseFunc);
  const types = funcs.map((func) => func.parameters.map(({ type }) => type));
  const machine = { chooseWidth: () => emitter.width, ...emitter.features };
  const vectorised = funcs.map((func) => vectorise(func, machine, layout, facts));
  return emitter.emit(vectorised.map(({ program }) => program)).map((executable, index) => {
    const { name, entryPoint } = funcs[index];
    const variant = { id: pool.load(executable, name), needs: vectorised[index].needs };
    const description = { name, parameters: entryPoint.parameters, localMemoryBytes: 4096 };
    const kernel = new HostKernel(description, 0, variant, { compile() {}, load: () => variant });
    return (grid, args) => launch(kernel, types[index], grid, args);
  });
}

/** Runs a kernel on copies of the arguments, and gives them. */
export function resultOf(run, grid, args) {
  const copies = args.map((arg) => arg.slice?.() ?? arg);
  run(grid, copies);
  return copies;
}

export function interpreted(text, subgroupSize) {
  const func = parseFunc(text);
  return (grid, args) => new Interpreter().launch(func, { ...grid, subgroupSize, localMemoryBytes: 4096 }, args);
}
