import { fork } from 'node:child_process';
import { release, type } from 'node:os';
import { entryUrl, packageVersion } from '../../core/location.js';
import type { Backend } from '../../plugins/contract.js';
import type { Device } from '../../runtime/api/device.js';
import { absenceOf, devices, rootsOf } from '../../runtime/api/discovery.js';
import { plugins } from '../../runtime/plugins.js';
import { defineCommand, messageOf } from '../command.js';
import { renderNodeObstacle } from '../render-nodes.js';
import type { TestResult } from '../self-test.js';
import { columns, section } from '../text.js';

/** The variables that Offlane or a driver reads. */
const SETTINGS =
  /^(OFFLANE_|ONEAPI_DEVICE_SELECTOR$|ZE[ST]?_|UR_L0_|LIBOMPTARGET_|CUDA_(VISIBLE_DEVICES|DEVICE_ORDER)$)/;
const TIME_LIMIT_SECONDS = 120;

interface Diagnosis {
  backend: Backend;
  status: 'present' | 'absent' | 'hidden' | 'broken';
  reason?: string;
  remedy?: string;
  devices: Device[];
}

function diagnose(backend: Backend): Diagnosis {
  try {
    const visible = devices(backend);
    const hidden = rootsOf(backend).filter((root) => !visible.some(({ id }) => `${id}.`.startsWith(`${root.id}.`)));
    const status = visible.length > 0 ? 'present' : hidden.length > 0 ? 'hidden' : 'absent';
    const obstacle = backend === 'level_zero' && status === 'absent' ? renderNodeObstacle() : undefined;
    if (hidden.length === 0) return { backend, status, ...(obstacle ?? absenceOf(backend)), devices: visible };
    const reason = `ONEAPI_DEVICE_SELECTOR hides ${hidden.map(({ id, name }) => `${id} (${name})`).join(', ')}.`;
    return { backend, status, reason, remedy: `Unset it, or add ";${backend}:*" to it.`, devices: visible };
  } catch (error) {
    return { backend, status: 'broken', reason: messageOf(error), devices: [] };
  }
}

/** In a process of its own, so that a driver which crashes or hangs still leaves a report. */
function selfTest({ id }: Device): Promise<TestResult[]> {
  const results: TestResult[] = [];
  const child = fork(entryUrl('cli/self-test.js'), [id], {
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    timeout: TIME_LIMIT_SECONDS * 1000,
    killSignal: 'SIGKILL',
  });
  child.on('message', (result: TestResult) => results.push(result));
  return new Promise((resolve) => {
    const fail = (message: string) => resolve([...results, { name: 'the test process', passed: false, message }]);
    child.on('error', (error) => fail(error.message));
    child.on('close', (status, signal) => {
      if (status === 0) resolve(results);
      else fail(child.killed ? `did not end in ${TIME_LIMIT_SECONDS} s` : `ended with ${signal ?? `status ${status}`}`);
    });
  });
}

async function examine(backend: Backend) {
  const diagnosis = diagnose(backend);
  const examined = [];
  for (const device of diagnosis.devices) {
    const { id, name, info, platform } = device;
    const driver = `${platform.name} ${platform.driverVersion}, API ${platform.apiVersion}`;
    examined.push({ id, name, driver, code: info.code, tests: await selfTest(device) });
  }
  return { ...diagnosis, devices: examined };
}

type Examination = Awaited<ReturnType<typeof examine>>;

function backendText({ backend, status, reason, remedy, devices: examined }: Examination): string {
  const advice = columns([
    ['why', reason],
    ['what to do', remedy],
  ]);
  const tested = examined.map(({ id, name, driver, code, tests }) => {
    const results = tests.map(({ name, passed, message }) => [name, passed ? 'ok' : `FAILED: ${message}`] as const);
    return section(`${id}  ${name}`, columns([['driver', driver], ['code', code], ...results]));
  });
  return section(`${backend}: ${status}`, advice, ...tested);
}

export const command = defineCommand({
  operands: [],
  options: {},
  details:
    'The output is meant for a bug report. It fails only if a device or a setting is broken, or no device is left.',
  async run() {
    const versions = {
      offlane: packageVersion(),
      node: process.version,
      system: `${type()} ${release()} ${process.arch}`,
    };
    const settings = Object.entries(process.env).filter(([name]) => SETTINGS.test(name));
    const backends = [];
    for (const { backend } of plugins) backends.push(await examine(backend));

    const tests = backends.flatMap((each) => each.devices.flatMap((device) => device.tests));
    const ok =
      tests.length > 0 && tests.every(({ passed }) => passed) && backends.every(({ status }) => status !== 'broken');
    const environment = settings.map(([name, value]) => `${name}=${value}`).join('\n');
    const text = [
      columns([...Object.entries(versions), ['settings', environment]]),
      ...backends.map(backendText),
      ok ? 'Every device passed.' : tests.length > 0 ? 'There are failures above.' : 'No device can be used.',
    ].join('\n\n');
    return { data: { ok, ...versions, settings: Object.fromEntries(settings), backends }, text, failed: !ok };
  },
});
