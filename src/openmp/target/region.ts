/** Runs a target region: its maps, the arguments of its kernel, and the launch. */
import type { Region } from '../../runtime/memory/block.js';
import type { DeviceImage } from '../device/image.js';
import { type Construct, type Item, MapFlag } from './construct.js';
import { Info, inform } from './info.js';
import { Maps, wordBytes } from './maps.js';
import type { Target } from './target.js';

/** A reference that a lambda has captured: `base` is its place in the closure, and `begin` what it refers to. */
const CAPTURE = MapFlag.pointee | MapFlag.literal | MapFlag.implicit;

/** A number from a clause or 0 for none, within a limit from the environment. */
function limited(asked: number, limit: number): number {
  const bounded = Math.min(asked > 0 ? asked : Infinity, limit);
  return bounded === Infinity ? 0 : bounded;
}

class Arguments {
  readonly values: bigint[] = [];
  /** The copies of private variables, by the index of their items. */
  readonly #copies = new Map<number, { item: Item; region: Region }>();
  readonly #target: Target;
  readonly #maps: Maps;

  constructor(target: Target, maps: Maps) {
    this.#target = target;
    this.#maps = maps;
  }

  async gather(items: readonly Item[]): Promise<void> {
    for (const item of items) {
      const { flags } = item;
      if (!(flags & MapFlag.parameter)) {
        if ((flags & CAPTURE) === CAPTURE) await this.#redirectCapture(item);
      } else if (flags & MapFlag.literal) this.values.push(item.value);
      else this.values.push(flags & MapFlag.private ? await this.#makePrivate(item) : this.#maps.translate(item));
    }
  }

  release(): void {
    for (const { region } of this.#copies.values()) region.block.release();
  }

  async #makePrivate(item: Item): Promise<bigint> {
    const { copier, client } = this.#target;
    const region = this.#target.allocate(item.bytes);
    this.#copies.set(item.index, { item, region });
    if (item.flags & MapFlag.attach) {
      // A private pointer starts with the device's address of what the program's points to.
      const contents = client.memory.read(item.base, item.bytes);
      contents.set(wordBytes(this.#maps.translate(item)));
      await copier.send(region, contents);
      return region.address!;
    }
    if (item.flags & MapFlag.to) await copier.send(region, item.begin);
    return BigInt.asUintN(64, region.address! + BigInt(item.base - item.begin));
  }

  async #redirectCapture({ base, begin, bytes, parent }: Item): Promise<void> {
    const { table, copier } = this.#target;
    const captured = table.find(begin, bytes);
    const copy = this.#copies.get(parent);
    const closure = copy ? { begin: copy.item.begin, region: copy.region } : table.find(base, 8);
    if (captured && closure?.region)
      await copier.send(closure.region.part(base - closure.begin, 8), wordBytes(captured.translate(begin)));
  }
}

export async function runRegion(target: Target, construct: Construct, image: DeviceImage): Promise<void> {
  const { mostTeams, mostThreads, info } = target.client.settings;
  const maps = new Maps(target, construct);
  const args = new Arguments(target, maps);
  if (target.device.info.type === 'gpu') construct.keepThreadAwake();
  try {
    await maps.enter();
    await args.gather(construct.items);
    const teams = limited(construct.word('teams'), mostTeams);
    const threadLimit = limited(construct.word('threadLimit'), mostThreads);
    const tripCount = Math.max(construct.word('tripCount'), 0);
    const league = await image.launch(construct.kernel!, args.values, { teams, threadLimit, tripCount });
    if (info & Info.launch)
      inform(
        target,
        construct.print,
        `Launching kernel ${construct.kernel} with [${league.teams},1,1] blocks and [${league.threads},1,1] threads in ${league.mode} mode`,
      );
    await new Maps(target, construct).exit(false);
  } finally {
    args.release();
  }
}
