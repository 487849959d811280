// A back end in plain JavaScript, for tests of the runtime alone. Its work runs late, only as it is polled, and it
// notes every breach of the plugin contract.
import { devices, OffloadError } from '../../dist/index.js';
import { plugins } from '../../dist/runtime/plugins.js';
import { reflect } from '../../dist/spirv/reflect.js';
import { captureLaunch } from './fake-launch.js';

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

/** `lacks` lists the capabilities that the device does without. */
export function fakeDevice({
  type = 'gpu',
  discrete = true,
  memoryBytes = 2 ** 26,
  parts = [],
  tuning,
  lacks = [],
} = {}) {
  const limits = { computeUnits: 2, threadsPerComputeUnit: 8, localMemoryBytes: 16_384, maxGroupSize: 64 };
  const numbers = { f64: true, atomics64: true, subgroupSizes: [8] };
  const sizes = { memoryBytes, maxAllocationBytes: memoryBytes, maxGroupSizes: [64, 64, 64] };
  const info = { ...limits, ...numbers, ...sizes, type, discrete };
  const capabilities = Object.fromEntries(
    ['addresses', 'mapping', 'blocking'].map((name) => [name, !lacks.includes(name)]),
  );
  return { name: 'fake', info, capabilities, subDevices: parts, tuning, claims: (bytes) => IMAGE.equals(bytes) };
}

class FakeQueue {
  #work = [];
  #flushed = 0;

  constructor(fake, context, device, { inOrder }) {
    Object.assign(this, { fake, context, device, inOrder });
  }

  #push(name, run, isReady = () => true) {
    this.fake.call(name, this);
    this.#work.push({ name, run, isReady });
  }

  #bytesIn(place, length) {
    return this.fake.bytesAt(this.context, place, length);
  }

  /** How many of the first commands could run now, in any order. */
  #countFree() {
    if (this.inOrder) return 1;
    const fence = this.#work.findIndex(({ name }) => !['launch', 'copy', 'fill'].includes(name));
    return Math.max(1, fence < 0 ? this.#flushed : Math.min(fence, this.#flushed));
  }

  /** Runs one command, if one can run. */
  advance() {
    if (this.#flushed === 0 || !this.#work[0].isReady()) return;
    this.#flushed--;
    this.#work.splice(this.fake.pickCommand(this.#countFree()), 1)[0].run();
  }

  launch(kernel, launch) {
    const { addresses } = this.device.capabilities;
    const placeOf = (parameter, address) => (addresses ? this.fake.placeAt(address) : launch.buffers[parameter]);
    const run = captureLaunch(kernel, launch, placeOf);
    this.#push('launch', () => {
      this.fake.checkAlive(kernel.module);
      run((place, length) => this.fake.bytesForKernel(this.context, place, length));
    });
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
      ...(this.device.capabilities.blocking && { waitSync: () => event.isDone() }),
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
  /** Chooses which of so many commands an out-of-order queue runs next. */
  pickCommand = () => 0;
  /** Gives what a build in the background waits for. */
  buildDelay = () => undefined;
  /** Says whether the build of the kernel with this name fails. */
  failsToBuild = () => false;
  /** The largest group of the kernels that are built from now on. */
  maxKernelGroupSize = STEP.properties.maxGroupSize;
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

  placeAt(address) {
    const buffer = this.all('allocation').find((each) => each.address <= address && address < each.end);
    return buffer && { buffer, offset: Number(address - buffer.address) };
  }

  bytesAt(context, place, length) {
    const isOwn = this.live.get(place.buffer)?.parent === context;
    if (isOwn && place.offset + length <= place.buffer.bytes)
      return new Uint8Array(place.buffer.memory, place.offset, length);
    this.#breach('work touched memory that was not its own');
    return new Uint8Array(length);
  }

  bytesForKernel(context, place, length) {
    if (place.buffer?.isOnlyForCopies) this.#breach('a kernel was given memory that only a copy can reach');
    return this.bytesAt(context, place, length);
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
    const { addresses, mapping } = device.capabilities;
    if (kind === 'shared' && !mapping) this.#breach('shared memory was asked of a device that cannot map it');
    const allocation = {
      bytes,
      memory,
      isOnlyForCopies: kind === 'host' && !mapping,
      free: () => this.destroy(allocation),
    };
    if (addresses) Object.assign(allocation, { address, end: address + BigInt(bytes) });
    if (kind !== 'device') allocation.map = (offset, length) => new Uint8Array(structuredClone(memory), offset, length);
    return this.create('allocation', allocation, context);
  }

  #build(context, { images: [{ format, bytes }] }) {
    this.call('build', context);
    const kernel = format === 'spirv' ? { ...STEP, ...reflect(bytes).entryPoints[0], bytes } : STEP;
    if (this.failsToBuild(kernel.name)) throw new OffloadError('BUILD_FAILED', `the fake cannot build ${kernel.name}`);
    const properties = { ...STEP.properties, maxGroupSize: this.maxKernelGroupSize };
    const module = {
      kernelNames: [kernel.name],
      kernel: () => ({ ...kernel, properties, module }),
      destroy: () => this.destroy(module),
    };
    return this.create('module', module, context);
  }

  #context() {
    this.call('createContext');
    const context = {
      allocate: (...args) => this.#allocate(context, ...args),
      createQueue: (device, options) => {
        this.call('createQueue', context);
        return this.create('queue', new FakeQueue(this, context, device, options), context);
      },
      build: (_, source) => this.#build(context, source),
      buildAsync: async (_, source) => {
        const delay = this.buildDelay();
        if (delay) await delay;
        return this.#build(context, source);
      },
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
