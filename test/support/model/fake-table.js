// A table for the model test on the fake back end, whose queues and builds advance in a seeded random order.
import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises';
import { devices } from '../../../dist/index.js';
import { Fake, fakeDevice, install } from '../../runtime/fake-plugin.js';
import { Random } from '../random-kernels/random.js';
import { Table } from './game.js';

/** `lacks` lists the capabilities that the device does without. */
export function fakeTable(lacks = [], options = {}) {
  const [fake, random] = [new Fake('cuda', [[fakeDevice({ lacks, memoryBytes: 2 ** 30 })]]), new Random(1)];
  fake.progresses = () => random.chance(0.3);
  fake.pickCommand = (count) => random.between(0, count - 1);
  fake.buildDelay = () => random.pick([() => undefined, turn, () => sleep(random.between(1, 5))])();
  fake.failsToBuild = (name) => name.startsWith('broken_');
  install(fake);
  return new Table(devices()[0], { ...options, failsBuilds: true, breaches: fake.breaches });
}
