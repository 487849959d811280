import { alignUp } from './numbers.js';

/** One parameter of an entry point, as a launch must supply it. */
export interface KernelParameter {
  /** A `pointer` is a 64-bit address. A `local` is a 64-bit count of bytes of local memory. A `value` is its bytes. */
  kind: 'pointer' | 'local' | 'value';
  size: number;
  alignment: number;
  /** Set for a scalar value, so that a JavaScript number can be converted. SPIR-V integers have no sign. */
  scalar?: 'int' | 'float';
  /** Set on a pointer that is declared to point to floats or doubles, or to vectors or arrays of them. */
  pointee?: 'f32' | 'f64';
  /** Set on a pointer of native code that may as well be a 64-bit value. */
  orValue?: boolean;
  /** Set on a value that is the handle of a picture or a sampler. */
  handle?: 'image' | 'sampler';
  /** Those of a picture, where known; 0 for a kind that the runtime cannot make. */
  dimensions?: number;
  name?: string;
  /** Set on a struct or a vector of an image: its scalars, in the order in which a launch lists them. */
  fields?: readonly ParameterField[];
}

/** One scalar within a parameter. A launch gives a pointer an array. */
export interface ParameterField extends Pick<KernelParameter, 'size' | 'scalar' | 'pointee'> {
  kind: 'pointer' | 'value';
  offset: number;
  /** It is a byte that the compiler seems to have added. A list gives all such fields, or none. */
  isPadding?: boolean;
}

/** Where each parameter lies in a launch's argument block: in order, each at its own alignment. */
export function layOutParameters(parameters: readonly KernelParameter[]): { offsets: number[]; bytes: number } {
  const offsets: number[] = [];
  let end = 0;
  for (const { size, alignment } of parameters) {
    const offset = alignUp(end, alignment);
    offsets.push(offset);
    end = offset + size;
  }
  return { offsets, bytes: alignUp(end, 8) };
}
