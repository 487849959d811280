/** Matches the lists that a launch is given, of arguments or of fields, with a kernel's bindings. */
import type { OffloadError } from '../../core/error.js';
import { isTypedArray } from '../bytes.js';
import { invalid, plural, show } from '../checks.js';
import type { PlainArgument } from '../memory/mirrors.js';
import type { Slice } from '../memory/slice.js';
import { mirroredSliceOf, plainArgumentOf } from '../memory/wrapped.js';
import type { LoadedKernel } from './kernel.js';
import type { Launcher } from './launcher.js';
import type { Binding } from './layout.js';

/** For a list that is not as long as the kernel's parameters. It may also have those that the compiler dropped. */
export function withoutDropped({ layout, notes: { dropped = [] } }: LoadedKernel, args: readonly unknown[]): unknown[] {
  const { argumentCount } = layout;
  if (args.length === argumentCount + dropped.length) return [...args].filter((_, index) => !dropped.includes(index));
  const other = dropped.length > 0 ? `, or ${argumentCount + dropped.length} with those that were dropped` : '';
  throw invalid(`it takes ${plural(argumentCount, 'argument')}${other}, and was given ${args.length}`);
}

export function notFields({ label, size, unpaddedFields }: Binding, value: unknown): OffloadError {
  const given = Array.isArray(value) ? `a list of ${value.length}` : show(value);
  const wanted = `a typed array of exactly ${plural(size, 'byte')} or a list of ${plural(unpaddedFields.length, 'field')}`;
  return invalid(`${label} is ${given}, not ${wanted}`);
}

/** The field that each item of a list is for. */
export function fieldsFor(binding: Binding, list: readonly unknown[]): readonly Binding[] {
  if (list.length === binding.unpaddedFields.length) return binding.unpaddedFields;
  if (list.length === binding.fields.length) return binding.fields;
  throw notFields(binding, list);
}

/** The plain and the mirrored arrays among the arguments that a launcher has just bound, each with its place in `Layout.bindings`. */
export function plainArrays(
  { kernel, launch }: Launcher,
  given: readonly unknown[],
): (PlainArgument & { index: number; slice?: Slice })[] {
  const { bindings, argumentCount } = kernel.layout;
  const values = given.length === argumentCount ? [...given] : withoutDropped(kernel, given);
  for (const [index, list] of values.slice().entries()) {
    if (!Array.isArray(list) || bindings[index].kind !== 'fields') continue;
    for (const [at, { slot }] of fieldsFor(bindings[index], list).entries()) if (slot >= 0) values[slot] = list[at];
  }
  return bindings.flatMap(({ kind, mode, parameter }, index) => {
    const array = values[index];
    const slice = kind === 'pointer' && mirroredSliceOf(array);
    if (slice) return [{ index, slice, ...plainArgumentOf(slice, mode) }];
    // A pointer of native code may have been given the bytes of a value.
    const isPlain = kind === 'pointer' && isTypedArray(array) && launch.extents[parameter] !== Infinity;
    return isPlain ? [{ index, array, mode }] : [];
  });
}
