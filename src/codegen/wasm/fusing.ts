/** Relaxed SIMD has a multiply-add, which rounds once or twice as the engine and the processor have it. */
import { literal } from '../lanes/code.js';
import { Assembler, encodeModule } from './binary.js';

/** Whether this engine has it and rounds once. It tries a square whose last bit a first rounding would lose. */
export function engineFuses(): boolean {
  const code = new Assembler();
  for (const value of [1 + 2 ** -12, 1 + 2 ** -12, -1 - 2 ** -11]) code.vectorConstant(literal('f32', value, true));
  code.op('f32x4.relaxed_madd').vectorConstant(literal('f32', 2 ** -24, true));
  code.op('f32x4.eq').op('i32x4.bitmask');
  const bytes = encodeModule([{ exportName: 'probe', parameterCount: 0, locals: [], code }], 0);
  if (!WebAssembly.validate(bytes)) return false;
  const { probe } = new WebAssembly.Instance(new WebAssembly.Module(bytes), {}).exports;
  return (probe as () => number)() !== 0;
}
