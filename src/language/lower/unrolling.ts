/**
 * A `for` loop that builds a list, as in `rows[r] = []`, is compiled once for each round, so that the list stays a list of
 * variables and can hold anything. That is tried only when the need shows, and given up if the rounds are many or not known.
 */
import { Constant, type Value } from '../../ir/ir.js';
import type { Site } from '../assignments.js';
import type { Flow } from '../flow.js';
import type { Literal } from '../values.js';

const MOST_ROUNDS = 64;

/** Compiles the kernel again with the loops unrolled that began after the list was made, if that may help. */
export function unrollAround(flow: Flow, list: Literal): void {
  const loops = flow.loops.filter(({ start }) => list.id <= start).map(({ site }) => site);
  if (loops.length === 0 || !list.sites || loops.some((site) => !site || site.unrolls === false)) return;
  for (const site of loops) site!.unrolls = true;
  for (const site of list.sites) site.builtBy = [...(site.builtBy ?? []), ...(loops as Site[])];
  flow.assignments.restart();
}

/** `test` gives the loop's condition, and `round` does the rest of one round. */
export function unroll(flow: Flow, site: Site, test: () => Value, round: () => void): void {
  for (let rounds = 0; flow.reachable; rounds++) {
    const goesOn = test();
    if (goesOn instanceof Constant && !goesOn.value) return;
    if (!(goesOn instanceof Constant) || rounds === MOST_ROUNDS) {
      site.unrolls = false;
      flow.assignments.restart();
    }
    round();
  }
}
