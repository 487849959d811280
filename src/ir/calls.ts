/** The call graph. */
import { OffloadError } from '../core/error.js';
import type { Func, Instruction } from './ir.js';

export function callsIn(func: Func): Instruction[] {
  return func.blocks.flatMap(({ instructions }) => instructions.filter(({ op }) => op === 'call'));
}

/**
 * The function and all that it calls, each before its callees. It refuses what no device can call. Validation has limited
 * how deeply calls nest.
 */
export function withCallees(
  root: Func,
  calledBy = (func: Func) => callsIn(func).map((call) => call.attributes.callee!),
): Func[] {
  const refusal = (code: 'UNSUPPORTED' | 'BUILD_FAILED', problem: string) => {
    return new OffloadError(code, `Cannot build ${root.name}: ${problem}`);
  };
  const [open, done] = [new Set<Func>(), new Set<Func>()];
  const visit = (func: Func): void => {
    if (done.has(func)) return;
    if (open.has(func)) throw refusal('UNSUPPORTED', `${func.name} is recursive. Rewrite it as a loop.`);
    if (!func.entry) {
      throw refusal('BUILD_FAILED', `it calls ${func.name}, which no image defines. Load it with the image that does.`);
    }
    open.add(func);
    calledBy(func).forEach(visit);
    done.add(func);
  };
  visit(root);
  return [...done].reverse();
}

/** Gives each function a value that may depend on those of its callees. */
export function summarise<Summary>(
  functions: readonly Func[],
  summaryOf: (func: Func, ofCallee: (call: Instruction) => Summary) => Summary,
): Map<Func, Summary> {
  const summaries = new Map<Func, Summary>();
  const ofCallee = ({ attributes }: Instruction) => summaries.get(attributes.callee!)!;
  for (const func of functions.toReversed()) summaries.set(func, summaryOf(func, ofCallee));
  return summaries;
}
