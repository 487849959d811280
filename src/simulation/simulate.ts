/** `kernel.simulate`: calls a kernel's own JavaScript function for each work-item, on this thread. */

import { OffloadError } from '../core/error.js';
import { type ArgumentType, type ArrayType, readValue, type TypedArray } from '../core/types.js';
import { compiledKernel, type Kernel } from '../language/kernel.js';
import { copyOfArray, originalOf } from '../language/original.js';
import { isTypedArray, lengthAs } from '../runtime/bytes.js';
import { invalid, isCount, plural, show } from '../runtime/checks.js';
import { RangeRequest } from '../runtime/launch/range.js';
import { encodeValue, tryCopyBytes } from '../runtime/values.js';
import { elementsOf, forgetStructs, rowsOf } from './arrays.js';
import { cannotSimulate, Simulator, type Vector } from './context.js';
import { withSeed } from './random.js';

/** A range that gives no size of group has groups of up to so many, along x. */
const GROUP_SIZE = 64;

const vector = (along: (axis: number) => number): Vector => ({ x: along(0), y: along(1), z: along(2) });

function* coordinates(sizes: readonly number[]): Generator<number[]> {
  for (let z = 0; z < sizes[2]; z++)
    for (let y = 0; y < sizes[1]; y++) for (let x = 0; x < sizes[0]; x++) yield [x, y, z];
}

function dataOf(given: unknown): unknown {
  return typeof given === 'object' && given !== null && 'data' in given ? given.data : given;
}

function overlaps(a: TypedArray, b: TypedArray): boolean {
  return (
    a.buffer === b.buffer && a.byteOffset < b.byteOffset + b.byteLength && b.byteOffset < a.byteOffset + a.byteLength
  );
}

/** An input that overlaps a written array is copied, as it is for a launch. */
function arrayArgument(label: string, type: ArrayType, given: unknown, written: readonly unknown[]): unknown {
  const data = dataOf(given);
  if (!isTypedArray(data)) {
    throw invalid(`${label} is ${show(given)}, not a typed array; for a device array, pass what its read() gives`);
  }
  const length = lengthAs(label, data, type.element);
  const isCopied = type.access === 'input' && written.some((other) => isTypedArray(other) && overlaps(data, other));
  const array = isCopied ? copyOfArray(data) : data;
  if (!type.rank) return elementsOf(type.element, array);
  const { shape = [length] } = given as { shape?: number[] };
  const fits = Array.isArray(shape) && shape.every(isCount) && shape.reduce((a, b) => a * b, 1) === length;
  if (fits && shape.length === type.rank) return rowsOf(type.element, array, [...shape]);
  throw invalid(
    `${label} must be { data, shape }, with ${plural(type.rank, 'size')} in its shape whose product is ${length}`,
  );
}

/** Gives a function, since each work-item has its own copy of a struct. */
function argumentOf(label: string, type: ArgumentType, given: unknown, written: readonly unknown[]): () => unknown {
  if (type.kind === 'picture' || type.kind === 'sampler') {
    throw new OffloadError(
      'UNSUPPORTED',
      `${label} is a ${type.kind}, which only a device has; run the kernel on the host`,
    );
  }
  if (type.kind === 'array') {
    const array = arrayArgument(label, type, given, written);
    return () => array;
  }
  const bytes = new Uint8Array(type.size);
  const view = new DataView(bytes.buffer);
  if (type.kind === 'scalar' || !tryCopyBytes(type.size, bytes, 0, given)) encodeValue(label, type, view, 0, given);
  return () => readValue(type, view, 0);
}

function readRange(operation: string, range: unknown): RangeRequest {
  let request: RangeRequest;
  try {
    request = new RangeRequest().read(range);
  } catch (error) {
    throw error instanceof OffloadError ? invalid(`${operation}: ${error.message}`) : error;
  }
  if (request.form === 'teams' && !request.isEmpty) {
    request.local[0] = request.threadLimit || GROUP_SIZE;
    request.global[0] = request.local[0] * (request.teams || 1);
  } else if (!request.hasLocal) request.local[0] = Math.max(1, Math.min(request.global[0], GROUP_SIZE));
  return request;
}

function runWorkItem(operation: string, work: () => void): void {
  try {
    work();
  } catch (cause) {
    // The kernel has compiled, so what it calls is there. But to JavaScript a `func` and a type are plain objects.
    const name = cause instanceof TypeError && /([\w$]+)\)? is not a function/.exec(cause.message)?.[1];
    if (!name) throw cause;
    const remedy = `If it is a func or a type, add \`use: { ${name} }\` to the options, and write k.${name}`;
    throw new OffloadError('UNSUPPORTED', `${operation}: JavaScript cannot call \`${name}\`. ${remedy}`, { cause });
  } finally {
    forgetStructs();
  }
}

export function simulate(kernel: Kernel, range: unknown, args: unknown): void {
  const operation = `simulate of ${kernel.name}`;
  if (!compiledKernel(kernel).signature.padded) throw cannotSimulate(kernel.name);
  const { global, local, offset, loopFrom, loopStep, seed } = readRange(operation, range);
  if (!Array.isArray(args) || args.length !== kernel.args.length) {
    throw invalid(`${operation}: the arguments are ${show(args)}, not a list of ${kernel.args.length}`);
  }
  const written = kernel.args.map((type, at) => type.kind === 'array' && type.access !== 'input' && dataOf(args[at]));
  const values = kernel.args.map((type, at) => argumentOf(`${operation}: argument ${at}`, type, args[at], written));

  const simulator = new Simulator();
  const body = simulator.bind(originalOf(kernel)!);
  const groups = global.map((size, axis) => Math.ceil(size / local[axis]));
  const [globalSize, localSize, groupCount] = [global, local, groups].map((sizes) => vector((axis) => sizes[axis]));
  for (const group of coordinates(groups)) {
    const groupId = vector((axis) => group[axis]);
    simulator.locals.clear();
    for (const item of coordinates(local.map((size, axis) => Math.min(size, global[axis] - group[axis] * size)))) {
      const idAlong = (axis: number) => offset[axis] + group[axis] * local[axis] + item[axis];
      const loop = vector((axis) => loopFrom[axis] + idAlong(axis) * loopStep[axis]);
      const localId = vector((axis) => item[axis]);
      simulator.position = { globalId: vector(idAlong), localId, groupId, globalSize, localSize, groupCount, loop };
      const run = () => runWorkItem(operation, () => body(...values.map((value) => value())));
      if (seed === undefined) run();
      else withSeed(seed, simulator.position.globalId, run);
    }
  }
}
