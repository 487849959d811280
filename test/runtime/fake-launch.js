// Runs a launch for the fake back end: the model test's kernels as JavaScript, and any other on the IR's interpreter.
import { lowerModule } from '../../dist/compiler/lower.js';
import { layOutParameters } from '../../dist/core/parameters.js';
import { FaultRecord } from '../../dist/core/signature.js';
import { readScalar } from '../../dist/ir/evaluate.js';
import { runLowered, sourceOf, TARGET } from '../support/interpreted.js';
import { applyStep, emulate } from '../support/model/kernels.js';

const loweredModules = new WeakMap();

const wordsOf = ({ buffer, byteOffset, length }) => new Int32Array(buffer, byteOffset, length / 4);

/** The range of each of these kernels is the length of its arrays, or less. */
function runEmulated({ name, signature }, grid, valueAt, memoryAt) {
  const find = (role, argument) =>
    signature.parameters.findIndex((each) => each.role === role && each.argument === argument);
  const extent = signature.parameters.findIndex(({ role, axis }) => role === 'extent' && axis === 0);
  const count = extent < 0 ? grid.global[0] : Number(valueAt(extent, 'i32'));
  const args = signature.args.map(({ kind }, index) =>
    kind === 'array'
      ? wordsOf(memoryAt(find('address', index))).subarray(0, count)
      : Number(valueAt(find('value', index), 'i32')),
  );
  const stray = emulate[name](...args);
  if (!stray) return;
  const record = wordsOf(memoryAt(find('fault')));
  record[FaultRecord.site / 4] = 1;
  record[FaultRecord.detail / 4] = stray;
}

function interpret({ bytes, parameters }, grid, valueAt, memoryAt) {
  if (!loweredModules.has(bytes)) loweredModules.set(bytes, lowerModule(sourceOf(bytes), TARGET, { small: true }));
  const { kernels, data } = loweredModules.get(bytes);
  const args = kernels[0].func.parameters.map(({ type }, at) =>
    parameters[at].kind === 'pointer' ? memoryAt(at) : valueAt(at, type),
  );
  runLowered(kernels[0], data, grid, args);
}

/**
 * Copies what the runtime will reuse, and gives a function that runs the launch. `placeOf(parameter, address)` finds where
 * a pointer points, and the function is given the means to reach the bytes there.
 */
export function captureLaunch(kernel, { args, extents, groupCount, groupSize, globalOffset }, placeOf) {
  const { name, parameters, signature } = kernel;
  const { offsets } = layOutParameters(parameters);
  const view = new DataView(args.slice().buffer);
  const global = groupCount.map((count, axis) => count * groupSize[axis]);
  const grid = { global, local: [...groupSize], offset: [...globalOffset] };
  const pointers = parameters.map(({ kind }, at) => {
    if (kind !== 'pointer') return undefined;
    const length = signature?.parameters[at].role === 'fault' ? FaultRecord.bytes : extents[at];
    return { place: { ...placeOf(at, view.getBigUint64(offsets[at], true)) }, length };
  });
  const valueAt = (at, type) => readScalar(view, offsets[at], type);
  return (bytesAt) => {
    const memoryAt = (at, length = pointers[at].length) =>
      length ? bytesAt(pointers[at].place, length) : new Uint8Array();
    if (!signature) applyStep(wordsOf(memoryAt(0, 4 * global[0])), Number(valueAt(1, 'i32')));
    else (Object.hasOwn(emulate, name) ? runEmulated : interpret)(kernel, grid, valueAt, memoryAt);
  };
}
