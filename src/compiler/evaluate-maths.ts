import { Interpreter } from '../ir/interpreter/interpreter.js';
import type { Type } from '../ir/types.js';
import { libraryFunction } from '../maths/library.js';

const interpreter = new Interpreter({ math: (name, result, operands) => libraryFunction(name, result, operands)! });

/** Runs a function of the maths library on doubles, with no device. */
export function evaluateMaths(name: string, args: readonly number[]): number {
  const types = args.map((): Type => 'f64');
  return interpreter.call(libraryFunction(name, 'f64', types)!, args.map(Number)) as number;
}
