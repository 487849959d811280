// Watches the calls that the runtime makes to a device's plugin: counts its objects, and makes a chosen call fail.
import { OffloadError } from '../../dist/index.js';
import { stateOfDevice } from '../../dist/runtime/device-state.js';

/** For each kind of object, the methods that may fail, with the kind of object that each makes. */
const METHODS = {
  driver: { createContext: 'context' },
  context: {
    allocate: 'allocation',
    createQueue: 'queue',
    build: 'module',
    buildAsync: 'module',
    createGraph: 'graph',
  },
  queue: { record: 'event', launch: '', copy: '', fill: '', replay: '', wait: '', barrier: '', flush: '', isIdle: '' },
  event: { isDone: '', waitSync: '' },
  module: { kernel: '' },
  graph: { update: '' },
  allocation: {},
};

export class Ledger {
  /** How many objects of each kind have not been destroyed. */
  live = { context: 0, allocation: 0, queue: 0, event: 0, module: 0, graph: 0 };
  allocatedBytes = 0;
  /** Makes the device seem this small. */
  capacityBytes = Infinity;
  /** The runtime's breaches of the plugin contract. */
  breaches = [];
  #calls = {};
  #failure;
  /** A plugin's calls to itself are its own affair. */
  #isInside = false;

  /** It sees the contexts that are made from now on. */
  constructor(device) {
    this.#watch(stateOfDevice(device).driver, { kind: 'driver', children: 0 });
  }

  get handles() {
    return Object.values(this.live).reduce((sum, count) => sum + count);
  }

  /** Counts calls from now, and fails the `nth` of this name with this error code. It calls `onFailure` as it does. */
  arm(failure) {
    this.#calls = {};
    this.#failure = failure;
  }

  /** Gives the number of calls of each name. */
  disarm() {
    this.#failure = undefined;
    return { ...this.#calls };
  }

  #watch(object, entry) {
    for (const [name, madeKind] of Object.entries(METHODS[entry.kind])) {
      this.#intercept(object, name, entry, (call, args) => {
        this.#count(name);
        if (name === 'allocate' && this.allocatedBytes + args[2] > this.capacityBytes) {
          throw new OffloadError('OUT_OF_MEMORY', 'the device is full on purpose');
        }
        const made = call();
        if (!madeKind) return made;
        const adopt = (child) => child && this.#adopt(child, madeKind, entry);
        return made instanceof Promise ? made.then(adopt) : adopt(made);
      });
    }
  }

  #count(name) {
    this.#calls[name] = (this.#calls[name] ?? 0) + 1;
    const failure = this.#failure;
    if (failure?.name === name && failure.nth === this.#calls[name]) {
      failure.onFailure?.();
      throw new OffloadError(failure.code, `${name} failed on purpose`);
    }
  }

  #adopt(object, kind, parent) {
    const entry = { kind, children: 0, isGone: false };
    const tally = (change) => {
      parent.children += change;
      this.live[kind] += change;
      if (kind === 'allocation') this.allocatedBytes += change * object.bytes;
    };
    tally(1);
    this.#watch(object, entry);
    this.#intercept(object, kind === 'allocation' ? 'free' : 'destroy', entry, (call) => {
      if (entry.children > 0) this.breaches.push(new Error(`a ${kind} was destroyed before its children`));
      entry.isGone = true;
      tally(-1);
      call();
    });
    return object;
  }

  #intercept(object, name, entry, around) {
    const original = object[name]?.bind(object);
    if (!original) return;
    object[name] = (...args) => {
      if (this.#isInside) return original(...args);
      if (entry.isGone) this.breaches.push(new Error(`${name} was called on a destroyed ${entry.kind}`));
      this.#isInside = true;
      try {
        return around(() => original(...args), args);
      } finally {
        this.#isInside = false;
      }
    };
  }
}
