/** Sizes the local arrays of a TypeScript kernel whose lengths depend on the launch. */
import { isDeepStrictEqual } from 'node:util';
import { alignUp } from '../../core/numbers.js';
import type { LengthStep, ParameterRole, Signature } from '../../core/signature.js';
import { evaluatorOf, readScalar, type Scalar } from '../../ir/evaluate.js';
import type { Operation } from '../../ir/operations.js';
import { isFloat } from '../../ir/types.js';
import type { Launch } from '../../plugins/contract.js';
import { invalid } from '../checks.js';
import { setInt64 } from '../values.js';

/** That of the widest OpenCL vector. */
export const LOCAL_ALIGNMENT = 128;
/** A kernel clears its arrays by words, and a driver may refuse an empty one. */
const WORD_BYTES = 4;

type Step = (values: readonly Scalar[], launch: Launch, view: DataView) => Scalar;

export class LocalArrays {
  readonly #arrays: { steps: Step[]; elementBytes: number; offset: number; lengthOffset: number | undefined }[];
  /** Smaller groups may need less. */
  readonly dependOnGroup: boolean;

  /** `offsets` are those of the signature's parameters. */
  constructor({ parameters }: Signature, offsets: readonly number[]) {
    const offsetOf = (role: ParameterRole): number | undefined =>
      offsets[parameters.findIndex((each) => isDeepStrictEqual(each, role))];
    const compile = (step: LengthStep, _: number, all: readonly LengthStep[]): Step => {
      const { type } = step;
      if ('constant' in step) return () => (isFloat(type) ? Number(step.constant) : BigInt(step.constant));
      if ('size' in step)
        return (_, launch) => BigInt(launch[step.size === 'localSize' ? 'groupSize' : step.size][step.axis]);
      if ('parameter' in step) {
        const offset = offsetOf(step.parameter)!;
        return (_, __, view) => readScalar(view, offset, type);
      }
      const [a, b, c] = step.operands;
      const evaluate = evaluatorOf(step.op as Operation, type, all[a].type)!;
      return (values) => evaluate(values[a], values[b], values[c]);
    };
    const roles = parameters.filter((role) => role.role === 'local');
    this.#arrays = roles.map((role) => ({
      steps: role.length.map(compile),
      elementBytes: role.elementBytes,
      offset: offsetOf(role)!,
      lengthOffset: offsetOf({ role: 'localLength', id: role.id }),
    }));
    this.dependOnGroup = roles.some(({ length }) => length.some((step) => 'size' in step));
  }

  /** Writes their sizes among the launch's other arguments. It gives a group's bytes, which start with `fixedBytes`. */
  size(launch: Launch, view: DataView, fixedBytes: number): number {
    let total = fixedBytes;
    for (const { steps, elementBytes, offset, lengthOffset } of this.#arrays) {
      const values: Scalar[] = [];
      for (const step of steps) values.push(step(values, launch, view));
      const length = Number(values.at(-1));
      if (!Number.isSafeInteger(length) || length < 0) {
        const group = this.dependOnGroup
          ? `, in groups of ${launch.groupSize.slice(0, launch.dimensions).join(' × ')}`
          : '';
        throw invalid(`the length of a local array comes to ${length}${group}, and must be a whole number from 0`);
      }
      const bytes = alignUp(Math.max(length * elementBytes, 1), WORD_BYTES);
      setInt64(view, offset, bytes);
      if (lengthOffset !== undefined) setInt64(view, lengthOffset, length);
      total = alignUp(total, LOCAL_ALIGNMENT) + bytes;
    }
    return total;
  }
}
