/** The spreads that need no constant length: in an array literal, and as the argument of a function such as `Math.max`. */
import type { Flow } from '../flow.js';
import { readCell } from '../literals.js';
import { callValue, itemsOf, sequenceOf } from '../objects.js';
import type { Val } from '../values.js';
import { plainOf } from './plain.js';
import { push } from './resizing.js';
import { countUpTo, isShort } from './sequences.js';

/** An item, or something whose elements are each an item. It is asked for when its turn comes. */
export type Part = () => { item: Val } | { spread: Val };

/** What an array literal makes. `site` runs its work as part of the literal itself, and not of an expression within it. */
export function arrayOfParts(flow: Flow, parts: readonly Part[], site = <T>(work: () => T): T => work()): Val {
  if (site(() => flow.assignments.site.grows)) {
    const made = flow.hold(site(() => plainOf(flow, [])));
    for (const part of parts) {
      const given = part();
      if ('item' in given) push(flow, readCell(flow, made), given.item);
      else pushAll(flow, readCell(flow, made), given.spread);
    }
    return flow.release(made);
  }
  const held = parts.flatMap((part) => {
    const given = part();
    if ('item' in given) return [flow.hold(given.item)];
    if (sequenceOf(flow, { fixed: given.spread })?.length.kind === 'integer') {
      site(() => Object.assign(flow.assignments.site, { grows: true }));
      flow.assignments.restart();
    }
    return itemsOf(flow, given.spread).map((item) => flow.hold(item));
  });
  return site(() => plainOf(flow, flow.releaseAll(held)));
}

function pushAll(flow: Flow, array: Val, source: Val): void {
  const sequence = sequenceOf(flow, { fixed: source });
  if (sequence) countUpTo(flow, sequence, (index) => push(flow, array, sequence.at(index)));
  else itemsOf(flow, source);
}

/** The arguments that a spread stands for. A function that `combines` them gets one, which a loop has combined. */
export function spreadInto(flow: Flow, callee: Val, source: Val): Val[] {
  const sequence = callee.kind === 'static' && callee.combines && sequenceOf(flow, { fixed: source });
  if (!sequence || isShort(sequence.length)) return itemsOf(flow, source);
  const total = flow.newCell(callValue(flow, callee, []));
  countUpTo(flow, { ...sequence, assigned: [total] }, (index) => {
    flow.write(total, callValue(flow, callee, [readCell(flow, total), sequence.at(index)]));
  });
  return [flow.release(total)];
}
