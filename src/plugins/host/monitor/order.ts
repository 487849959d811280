/**
 * Says whether an earlier access happens before what a work-item does now. Groups run one after another, and a clock ticks
 * at each synchronisation.
 *
 * A fence or an ordered atomic _releases_ what came before it, and any later atomic _acquires_ all that was released. That
 * ignores which atomics were used, so it may miss a race, but it reports none that is not one.
 */
import { ObservedSpace } from '../../../core/observations.js';

/** Some work-items that pass barriers together. */
class Team {
  /** The barriers that its first work-item has passed. */
  barriers = 0;
  /** Its accesses before these times are ordered, by `ObservedSpace`. */
  readonly orderedBefore = [0, 0];
  /** The latest acquisition by any member so far, and that which a barrier has passed on to all. */
  acquiring = 0;
  acquired = 0;
}

export class Order {
  time = 1;
  #group = -1;
  /** The group is first, and then its subgroups. */
  #teams: Team[] = [];
  readonly #subgroupSize: number;
  /** For each work-item of the group: the group's barriers and its subgroup's that it has passed, and its last acquisition. */
  readonly #passed: readonly Int32Array[];
  readonly #acquired: Int32Array;
  /** By group, and then by work-item, or by the complement of a team's number: the time before which all is released. */
  readonly #released = new Map<number, Map<number, number>>();

  constructor(groupSize: number, subgroupSize: number) {
    this.#subgroupSize = subgroupSize;
    this.#passed = [new Int32Array(groupSize), new Int32Array(groupSize)];
    this.#acquired = new Int32Array(groupSize);
  }

  enter(group: number): void {
    if (group === this.#group) return;
    this.#group = group;
    this.#teams = Array.from({ length: this.subgroupOf(this.#acquired.length - 1) + 1 }, () => new Team());
    for (const counts of [...this.#passed, this.#acquired]) counts.fill(0);
  }

  /** The number of the work-item's team. */
  subgroupOf(item: number): number {
    return 1 + Math.floor(item / this.#subgroupSize);
  }

  /** Only the first work-item to leave a barrier moves the clock, since it may go on before the others have left. */
  passBarrier(item: number, isSubgroup: boolean, isLocalOnly: boolean): void {
    const team = this.#teams[isSubgroup ? this.subgroupOf(item) : 0];
    if (++this.#passed[Number(isSubgroup)][item] <= team.barriers) return;
    team.barriers++;
    team.acquired = team.acquiring;
    team.orderedBefore[ObservedSpace.local] = ++this.time;
    if (!isLocalOnly) team.orderedBefore[ObservedSpace.global] = this.time;
  }

  release(item: number): void {
    const released = this.#released.get(this.#group) ?? new Map<number, number>();
    this.#released.set(this.#group, released.set(item, ++this.time));
    for (const team of [0, this.subgroupOf(item)]) {
      released.set(~team, this.#teams[team].orderedBefore[ObservedSpace.local]);
    }
  }

  acquire(item: number): void {
    this.#acquired[item] = this.#teams[0].acquiring = this.#teams[this.subgroupOf(item)].acquiring = this.time;
  }

  /** Whether what `earlier` of `group` did at `time` is ordered before the next access of `item`. */
  precedes(group: number, earlier: number, time: number, item: number, space: number): boolean {
    const teams = this.#teams;
    if (group === this.#group) {
      if (earlier === item || time < teams[0].orderedBefore[space]) return true;
      const subgroup = this.subgroupOf(item);
      if (subgroup === this.subgroupOf(earlier) && time < teams[subgroup].orderedBefore[space]) return true;
    } else if (space === ObservedSpace.local) return true;
    const released = this.#released.get(group);
    if (!released) return false;
    const acquired = Math.max(this.#acquired[item], teams[0].acquired, teams[this.subgroupOf(item)].acquired);
    return time < acquired && [earlier, ~0, ~this.subgroupOf(earlier)].some((who) => time < (released.get(who) ?? 0));
  }
}
