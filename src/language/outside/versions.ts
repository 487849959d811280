/** Follows changes to what a function captures, by compiling it again. */
import { OffloadError } from '../../core/error.js';
import { Watch } from './watch.js';

/** A program that goes to and fro among this many settings compiles each once. */
const MOST_KEPT = 4;
const WARNED_AFTER = 8;

/** Undefined if it fails while a variable still has no value. As in JavaScript, that matters only once the code runs. */
export function unlessUnset<T>(watch: Watch, compile: (watch: Watch) => T): T | undefined {
  try {
    return compile(watch);
  } catch (error) {
    if (watch.sawUnset && error instanceof OffloadError) return undefined;
    throw error;
  }
}

export class Versions<T> {
  readonly #title: string;
  readonly #compile: (watch: Watch) => T;
  /** The latest to be used comes first. */
  readonly #kept: { watch: Watch; made: T }[] = [];
  #changes = 0;

  constructor(title: string, compile: (watch: Watch) => T) {
    this.#title = title;
    this.#compile = compile;
  }

  add(watch: Watch, made: T): T {
    this.#kept.unshift({ watch, made });
    this.#kept.length = Math.min(this.#kept.length, MOST_KEPT);
    return made;
  }

  /** What is right for the captured values as they are now. */
  current(): T {
    const kept = this.#kept;
    const changed = kept[0]?.watch.changed();
    if (kept.length > 0 && changed === undefined) return kept[0].made;
    const at = kept.findIndex(({ watch }, index) => index > 0 && watch.changed() === undefined);
    if (at > 0) {
      kept.unshift(...kept.splice(at, 1));
      return kept[0].made;
    }
    if (changed !== undefined && ++this.#changes === WARNED_AFTER) {
      process.emitWarning(
        `${this.#title} has been compiled ${WARNED_AFTER} more times because \`${changed}\` keeps changing. Pass it as an argument`,
      );
    }
    const watch = new Watch();
    return this.add(watch, this.#compile(watch));
  }
}
