// A back end in plain JavaScript, for tests of the runtime alone. Its work runs late, only as it is polled, and it
// notes every breach of the plugin contract.
import { devices, OffloadError } from 'offlane';
import { layOutParameters } from '../../dist/core/parameters.js';
import { FaultRecord } from '../../dist/core/signature.js';
import { plugins } from '../../dist/runtime/plugins.js';
import { reflect } from '../../dist/spirv/reflect.js';
import { applyStep, emulate } from '../support/model/kernels.js';

/** The fake's native image. Its one kernel, `step(data, addend)`, sets `data[i] = data[i] * 3 + addend`. */
export const IMAGE = Buffer.from('FAKE');

const STEP = {
  name: 'step',
  parameters: [
    { kind: 'pointer', size: 8, alignment: 8 },
    { kind: 'value', size: 4, alignment: 4, scalar: 'int' },
  ],
  properties: { simdWidth: 8, width: 8, maxGroupSize: 64, preferredGroupSize: 32, localMemoryBytes: 0 },
};

export function fakeDevice({ type = 'gpu', discrete = true, memoryBytes = 2 ** 26, parts = [], tuning } = {}) {
  const limits = { computeUnits: 2, threadsPerComputeUnit: 8, localMemoryBytes: 1024, maxGroupSize: 64 };
  const info = { ...limits, type, discrete, memoryBytes, maxAllocationBytes: memoryBytes, maxGroupSizes: [64, 64, 64] };
  const capabilities = { addresses: true, mapping: true, blocking: true };
  return { name: 'fake', info, capabilities, subDevices: parts, tuning, claims: (bytes) => IMAGE.equals(bytes) };
}

class FakeQueue {
  #work = [];
  #flushed = 0;

  constructor(fake, context) {
    this.fake = fake;
    this.context = context;
  }

  #push(name, run, isReady = () => true) {
    this.fake.call(name, this);
    this.#work.push({ run, isReady });
  }

  #bytes(address, length) {
    return this.fake.bytesAt(this.context, address, length);
  }

  #bytesIn({ buffer, offset }, length) {
    return this.#bytes(buffer.address + BigInt(offset), length);
  }

  /** Runs one command, if one can run. */
  advance() {
    if (this.#flushed === 0 || !this.#work[0].isReady()) return;
    this.#flushed--;
    this.#work.shift().run();
  }

  #words(address, length) {
    const { buffer, byteOffset } = this.#bytes(address, 4 * length);
    return new Int32Array(buffer, byteOffset, length);
  }

  launch(kernel, { args, groupCount, groupSize }) {
    const view = new DataView(args.slice().buffer);
    const count = groupCount[0] * groupSize[0];
    this.#push('launch', () => {
      this.fake.checkAlive(kernel.module);
      if (kernel.signature) this.#runTyped(kernel, view);
      else applyStep(this.#words(view.getBigUint64(0, true), count), view.getInt32(8, true));
    });
  }

  /** Runs one of the model test's TypeScript kernels, whose range is the length of its arrays. */
  #runTyped({ name, parameters, signature }, view) {
    const { offsets } = layOutParameters(parameters);
    const at = (role, argument) =>
      offsets[signature.parameters.findIndex((each) => each.role === role && each.argument === argument)];
    const args = signature.args.map(({ kind }, index) =>
      kind === 'array'
        ? this.#words(view.getBigUint64(at('address', index), true), view.getInt32(at('length', index), true))
        : view.getInt32(at('value', index), true),
    );
    const stray = emulate[name](...args);
    if (!stray) return;
    const record = this.#words(view.getBigUint64(at('fault'), true), FaultRecord.bytes / 4);
    record[FaultRecord.site / 4] = 1;
    record[FaultRecord.detail / 4] = stray;
  }

  copy(to, from, bytes) {
    this.#push('copy', () => this.#bytesIn(to, bytes).set(this.#bytesIn(from, bytes)));
  }

  fill(to, pattern, bytes) {
    const own = Buffer.from(pattern);
    this.#push('fill', () => {
      const { buffer, byteOffset } = this.#bytesIn(to, bytes);
      Buffer.from(buffer, byteOffset, bytes).fill(own);
    });
  }

  record() {
    const { fake } = this;
    const event = {
      done: false,
      isDone: () => fake.poll('isDone', event) && event.done,
      waitSync: () => event.isDone(),
      msSince: () => 1,
      destroy: () => fake.destroy(event, event.done),
    };
    this.#push('record', () => Object.assign(event, { done: true }));
    return fake.create('event', event, this);
  }

  wait(event) {
    this.#push(
      'wait',
      () => this.fake.checkAlive(event),
      () => event.done,
    );
  }

  barrier() {
    this.#push('barrier', () => {});
  }

  flush() {
    this.#flushed = this.#work.length;
  }

  isIdle() {
    return this.fake.poll('isIdle', this) && this.#work.length === 0;
  }

  destroy() {
    this.fake.destroy(this, this.#work.length === 0);
  }
}

export class Fake {
  /** The kind and parent of each object that has not been destroyed. */
  live = new Map();
  breaches = [];
  /** By name. */
  calls = {};
  discoveries = 0;
  paused = false;
  lost = false;
  /** Says whether a queue makes progress in a poll. */
  progresses = () => true;
  #nextAddress = 0xffff_0000_0000_0000n;

  constructor(backend = 'cuda', drivers = [[fakeDevice()]]) {
    this.backend = backend;
    this.deviceType = backend === 'host' ? 'cpu' : 'gpu';
    this.drivers = drivers;
  }

  discover() {
    this.discoveries++;
    const facts = { name: 'fake', driverVersion: '1.2.3', apiVersion: '1', extensions: new Map(), features: {} };
    const drivers = this.drivers.map((roots) => ({ ...facts, devices: roots, createContext: () => this.#context() }));
    return { drivers, absence: drivers.length === 0 ? { reason: 'No driver.', remedy: 'Install one.' } : undefined };
  }

  all(kind) {
    return [...this.live].filter(([, entry]) => entry.kind === kind).map(([object]) => object);
  }

  get allocatedBytes() {
    return this.all('allocation').reduce((sum, { bytes }) => sum + bytes, 0);
  }

  call(name, object) {
    this.calls[name] = (this.calls[name] ?? 0) + 1;
    if (object) this.checkAlive(object);
    if (this.lost) throw new OffloadError('DEVICE_LOST', 'the fake device is lost');
  }

  poll(name, object) {
    this.call(name, object);
    if (!this.paused) for (const queue of this.all('queue')) if (this.progresses()) queue.advance();
    return true;
  }

  create(kind, object, parent) {
    this.live.set(object, { kind, parent });
    return object;
  }

  checkAlive(object) {
    if (!this.live.has(object)) this.#breach('a destroyed object was used');
  }

  destroy(object, isIdle = true) {
    this.checkAlive(object);
    const kind = this.live.get(object)?.kind;
    if (!isIdle && !this.lost) this.#breach(`a busy ${kind} was destroyed`);
    if ([...this.live.values()].some(({ parent }) => parent === object))
      this.#breach(`a ${kind} went before its children`);
    this.live.delete(object);
  }

  bytesAt(context, address, length) {
    const owner = this.all('allocation').find(
      (each) => each.address <= address && address + BigInt(length) <= each.end,
    );
    if (owner && this.live.get(owner).parent === context)
      return new Uint8Array(owner.memory, Number(address - owner.address), length);
    this.#breach('work touched memory that was not its own');
    return new Uint8Array(length);
  }

  #breach(message) {
    this.breaches.push(new Error(message));
  }

  #allocate(context, device, kind, bytes) {
    this.call('allocate', context);
    if (this.allocatedBytes + bytes > device.info.memoryBytes)
      throw new OffloadError('OUT_OF_MEMORY', 'the fake is full');
    const [address, memory] = [this.#nextAddress, new SharedArrayBuffer(bytes)];
    Buffer.from(memory).fill(0xab);
    this.#nextAddress += 1n << 32n;
    const allocation = { address, end: address + BigInt(bytes), bytes, memory, free: () => this.destroy(allocation) };
    if (kind !== 'device') allocation.map = () => new Uint8Array(structuredClone(memory));
    return this.create('allocation', allocation, context);
  }

  #build(context, { images: [{ format, bytes }] }) {
    this.call('build', context);
    const kernel = format === 'spirv' ? { ...STEP, ...reflect(bytes).entryPoints[0] } : STEP;
    const module = {
      kernelNames: [kernel.name],
      kernel: () => ({ ...kernel, module }),
      destroy: () => this.destroy(module),
    };
    return this.create('module', module, context);
  }

  #context() {
    this.call('createContext');
    const context = {
      allocate: (...args) => this.#allocate(context, ...args),
      createQueue: () => {
        this.call('createQueue', context);
        return this.create('queue', new FakeQueue(this, context), context);
      },
      build: (_, source) => this.#build(context, source),
      buildAsync: async (_, source) => this.#build(context, source),
      destroy: () => this.destroy(context),
    };
    return this.create('context', context);
  }
}

/** Makes these the only back ends. */
export function install(...fakes) {
  delete process.env.ONEAPI_DEVICE_SELECTOR;
  plugins.splice(0, Infinity, ...fakes);
}

/** A fresh back end with one device, and its kernel. */
export async function setUp(options) {
  const fake = new Fake('cuda', [[fakeDevice(options)]]);
  install(fake);
  const [device] = devices();
  return { fake, device, step: (await device.loadProgram(IMAGE)).kernel('step') };
}
