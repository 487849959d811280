/** Tests the device that its argument names, in a process of its own, and sends each result to the parent. */
import assert from 'node:assert/strict';
import { f32, i32, inout, input, output, u32 } from '../core/types.js';
import { kernel } from '../language/kernel.js';
import type { Device } from '../runtime/api/device.js';
import { selectDevice } from '../runtime/api/discovery.js';
import { messageOf } from './command.js';

export interface TestResult {
  name: string;
  passed: boolean;
  message?: string;
}

const GROUP_SIZE = 32;
const LENGTH = 32 * GROUP_SIZE;
const counting = Int32Array.from({ length: LENGTH }, (_, index) => index);

function expectClose(actual: ArrayLike<number>, expected: (index: number) => number, tolerance = 0): void {
  const at = Array.from(actual).findIndex((value, index) => !(Math.abs(value - expected(index)) <= tolerance));
  if (at >= 0) assert.fail(`element ${at} is ${actual[at]}, not ${expected(at)}`);
}

const TESTS: Record<string, (device: Device) => Promise<void>> = {
  async copies(device) {
    const copy = device.alloc(i32, LENGTH);
    device.queue.copy(copy, device.alloc(i32, counting));
    expectClose(await copy.read(), (index) => index);
  },

  async arithmetic(device) {
    const wave = kernel({ name: 'wave', args: [input(i32), output(f32)] }, ({ globalId }, xs, ys) => {
      ys[globalId.x] = Math.sin(xs[globalId.x] / 64) + Math.sqrt(xs[globalId.x]);
    });
    const ys = new Float32Array(LENGTH);
    await device.run(wave, LENGTH, [counting, ys]);
    expectClose(ys, (index) => Math.sin(index / 64) + Math.sqrt(index), 1e-4);
  },

  async 'barriers and atomics'(device) {
    const tally = kernel({ name: 'tally', args: [input(i32), inout(u32)], use: { GROUP_SIZE } }, (k, xs, sums) => {
      const shared = k.local(k.i32, k.GROUP_SIZE);
      shared[k.localId.x] = xs[k.globalId.x];
      k.barrier();
      k.atomic.add(sums, k.localId.x, shared[k.GROUP_SIZE - 1 - k.localId.x]);
    });
    const sums = new Uint32Array(GROUP_SIZE);
    await device.run(tally, { global: LENGTH, local: GROUP_SIZE }, [counting, sums]);
    const mirrored = (lane: number) => counting.filter((x) => x % GROUP_SIZE === GROUP_SIZE - 1 - lane);
    expectClose(sums, (lane) => mirrored(lane).reduce((a, b) => a + b));
  },

  async 'index checks'(device) {
    const overrun = kernel({ name: 'overrun', args: [output(i32)] }, ({ globalId }, xs) => {
      xs[globalId.x] = 1;
    });
    await assert.rejects(device.run(overrun, 5, [new Int32Array(4)]), { code: 'OUT_OF_BOUNDS' });
  },
};

async function main(selector: string): Promise<void> {
  for (const [name, test] of Object.entries(TESTS)) {
    const result: TestResult = { name, passed: true };
    try {
      await test(selectDevice(selector));
    } catch (error) {
      Object.assign(result, { passed: false, message: messageOf(error) });
    }
    await new Promise((resolve) => process.send!(result, resolve));
  }
}

void main(process.argv[2]);
