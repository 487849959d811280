/** What the code of one region shares while it is linked: its ids, its memory, and what a launch must know of it. */
import { alignUp } from '../../../core/numbers.js';
import type { Builder } from '../../../ir/builder.js';
import { Constant, Func, Global, type Value } from '../../../ir/ir.js';
import type { BuiltinName } from '../../../ir/operations.js';
import type { PointerType } from '../../../ir/types.js';
import { type LinkOptions, type RegionFacts, SCRATCH_HEADER_BYTES } from '../linked.js';
import { type Library, refusal } from './library.js';

/** With the exchange area of the largest team, this fits in the 48 KiB that every device gives a group. */
const MOST_LOCAL_BYTES = 31 * 1024;
const SCRATCH_ALIGNMENT = 16;

/** Calls to these mark places in a parallel region, until it is known how its threads will wait. */
export const BARRIER = new Func('barrier');
/** The thread waits for another of its team, which must get to run. */
export const YIELD = new Func('yield');
/** The thread waits for another, which is of its own team only if that has yielded. */
export const SPIN = new Func('spin');

const placeholder = (name: string, type: PointerType = 'global*') => new Global(name, type, 0, 1);

function narrowBuiltin(builder: Builder, name: BuiltinName): Value {
  return builder.resize(builder.builtin(name, 0), 'i32', false);
}

/**
 * - `groups`: a team is a group, and a thread is a work-item.
 * - `thin`: each work-item is a team of one thread.
 * - `flat`: likewise, and there is a team for each iteration of the region's loop.
 */
export type Form = 'groups' | 'thin' | 'flat';

export class Team {
  readonly library: Library;
  readonly options: LinkOptions;
  readonly form: Form;
  /** These stand for the kernel's parameters. See `LinkedKernel`. */
  readonly parameters = {
    data: placeholder('data'),
    scratch: placeholder('scratch'),
    heap: placeholder('heap'),
    threadLimit: placeholder('threadLimit'),
    exchange: placeholder('exchange', 'local*'),
    faultRecord: placeholder('faultRecord'),
  };
  readonly facts: RegionFacts = {
    isParallel: false,
    isSpmd: false,
    askedThreads: 0,
    mostThreads: Infinity,
    observesThreads: false,
    observesTeams: false,
    sharesLoop: false,
    isUneven: false,
    reducesTeams: false,
    scratchBytesPerTeam: 0,
    usesData: false,
    usesHeader: false,
    usesHeap: false,
    usesExchange: false,
    mayFail: false,
  };
  /** What the faults that it can report say. */
  readonly texts: string[] = [];
  setsThreadCount = false;
  /** How many loops it shares among teams, in whatever way the runtime likes. */
  freeLoops = 0;
  /** Its threads or teams wait for each other, or it shares a loop in a given way. */
  needsGroups = false;
  /** It stands for a private i32 that starts as 0. */
  readonly threadCountSet = placeholder('threadCountSet', 'private*');
  /** Likewise. */
  readonly exchangeTurn = placeholder('exchangeTurn', 'private*');
  readonly #words = new Map<unknown, number>();
  #localBytes = 0;

  constructor(library: Library, options: LinkOptions, form: Form) {
    this.form = form;
    this.library = library;
    this.options = options;
  }

  thread(builder: Builder): Value {
    return this.form === 'groups' ? narrowBuiltin(builder, 'localId') : new Constant('i32', 0);
  }

  isFirstThread(builder: Builder): Value {
    return builder.op('eq', this.thread(builder), 0);
  }

  size(builder: Builder): Value {
    return this.form === 'groups' ? narrowBuiltin(builder, 'localSize') : new Constant('i32', 1);
  }

  /** It is more than the size of a team that has no use for so many. */
  threadLimit(builder: Builder): Value {
    return builder.resize(builder.reinterpret(this.parameters.threadLimit, 'i64'), 'i32', false);
  }

  number(builder: Builder): Value {
    return narrowBuiltin(builder, this.form === 'groups' ? 'groupId' : 'globalId');
  }

  count(builder: Builder): Value {
    return narrowBuiltin(builder, this.form === 'groups' ? 'groupCount' : 'globalSize');
  }

  local(size: number, alignment: number): Global {
    this.#localBytes = alignUp(this.#localBytes, alignment) + size;
    return new Global('team', 'local*', size, alignment);
  }

  hasLocalRoom(size: number): boolean {
    return this.#localBytes + size <= MOST_LOCAL_BYTES;
  }

  /** Sets aside global memory for every team, and gives a way to build the address of one team's. */
  reserve(size: number, alignment = SCRATCH_ALIGNMENT): (builder: Builder, team: Value) => Value {
    const unit = Math.max(alignment, SCRATCH_ALIGNMENT);
    const [before, stride] = [alignUp(this.facts.scratchBytesPerTeam, unit), alignUp(size, unit)];
    this.facts.scratchBytesPerTeam = before + stride;
    return (builder, team) => {
      const start = builder.op(
        'add',
        builder.op('mul', builder.resize(this.count(builder), 'i64', false), before),
        SCRATCH_HEADER_BYTES,
      );
      const place = builder.op('add', start, builder.op('mul', builder.resize(team, 'i64', false), stride));
      return builder.op('offset', this.parameters.scratch, place);
    };
  }

  /** An i32 that all teams share, which is 0 as the launch starts. It must leave it so, unless it fails and so ends the program. */
  word(builder: Builder, key: unknown): Value {
    this.facts.usesHeader = true;
    if (!this.#words.has(key)) this.#words.set(key, this.#words.size * 4);
    if (this.#words.size * 4 > SCRATCH_HEADER_BYTES) throw refusal('it has too many names of critical sections');
    return builder.op('offset', this.parameters.scratch, this.#words.get(key)!);
  }
}
