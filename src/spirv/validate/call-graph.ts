import { checkLimit } from '../limits.js';
import { unsupported } from './support.js';

/** Refuses recursion, and calls nested past the limit, in whatever the kernels reach. */
export function checkCallGraph<Func>(
  kernels: readonly Func[],
  calleesOf: (func: Func) => Func[],
  nameOf: (func: Func) => string,
): void {
  const heights = new Map<Func, number>();
  const path: Func[] = [];
  const heightOf = (func: Func): number => {
    const known = heights.get(func);
    if (known !== undefined) return known;
    if (path.includes(func)) {
      const ring = [...path.slice(path.indexOf(func)), func].map(nameOf).join(' calls ');
      throw unsupported(`has recursion (${ring}), which kernels may not`, 'Rewrite it as a loop.');
    }
    checkLimit('callDepth', path.push(func));
    const height = calleesOf(func).reduce((most, callee) => Math.max(most, heightOf(callee)), 0) + 1;
    checkLimit('callDepth', height);
    path.pop();
    heights.set(func, height);
    return height;
  };
  for (const kernel of kernels) heightOf(kernel);
}
