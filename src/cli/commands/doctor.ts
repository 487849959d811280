import { release, type } from 'node:os';
import { messageOf } from '../../core/error.js';
import { packageVersion } from '../../core/location.js';
import type { Backend } from '../../plugins/contract.js';
import type { Device } from '../../runtime/api/device.js';
import { absenceOf, devices, rootsOf, selectDevice } from '../../runtime/api/discovery.js';
import { invalid } from '../../runtime/checks.js';
import { plugins } from '../../runtime/plugins.js';
import { BASIC_CHECKS } from '../checks/basic.js';
import { CHECKS } from '../checks/index.js';
import { checkInProcess } from '../checks/process.js';
import { defineCommand, secondsIn, showProgress } from '../command.js';
import { renderNodeObstacle } from '../render-nodes.js';
import type { TestResult } from '../self-test.js';
import { columns, formatBytes, listFlags, section } from '../text.js';

/** The variables that Offlane or a driver reads. */
const SETTINGS =
  /^(OFFLANE_|ONEAPI_DEVICE_SELECTOR$|ZE[ST]?_|UR_L0_|LIBOMPTARGET_|CUDA_(VISIBLE_DEVICES|DEVICE_ORDER)$)/;
const DEFAULT_TIMEOUT = '120';
const LONGEST_TIMER_SECONDS = 2_000_000;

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

interface Plan {
  /** The checks to make on each device, with a list for each process. */
  processes: string[][];
  seconds: number;
  /** Undefined for every device. */
  selector?: string;
  showsProgress: boolean;
}

function processesFor(full: boolean, named: string[]): string[][] {
  const unknown = named.find((name) => !Object.hasOwn(CHECKS, name));
  if (unknown !== undefined)
    throw invalid(`there is no check "${unknown}"; there are ${Object.keys(CHECKS).join(', ')}`);
  if (named.length > 0) return named.map((name) => [name]);
  return full ? Object.keys(CHECKS).map((name) => [name]) : [Object.keys(BASIC_CHECKS)];
}

async function testDevice(device: Device, { processes, seconds, showsProgress }: Plan) {
  const { id, name, info, platform } = device;
  const tests = [];
  for (const [at, names] of processes.entries()) {
    if (showsProgress) showProgress(`[${at + 1}/${processes.length}] ${id}: ${names}`);
    tests.push(...(await checkInProcess(id, names, seconds)));
  }
  if (showsProgress) showProgress('');
  const driver = `${platform.name} ${platform.driverVersion}, API ${platform.apiVersion}`;
  const pciId = info.pciId && `PCI id 0x${info.pciId.toString(16)}`;
  const hardware = [info.architecture, pciId, formatBytes(info.memoryBytes)].filter(Boolean).join(', ');
  return { id, name, driver, hardware, features: listFlags(platform.features), code: info.code, tests };
}

async function examine(backend: Backend, plan: Plan) {
  const diagnosis = diagnose(backend);
  const chosen = plan.selector ? devices(plan.selector).filter(({ id }) => id.startsWith(backend)) : diagnosis.devices;
  const examined = [];
  for (const device of chosen) examined.push(await testDevice(device, plan));
  return { ...diagnosis, devices: examined };
}

function resultText({ passed, message }: TestResult): string {
  if (!passed) return `FAILED: ${message}`;
  return message ? `ok${message.includes('\n') ? '\n' : ', '}${message}` : 'ok';
}

type Examination = Awaited<ReturnType<typeof examine>>;

function backendText({ backend, status, reason, remedy, devices: examined }: Examination): string {
  const advice = columns([
    ['why', reason],
    ['what to do', remedy],
  ]);
  const tested = examined.map(({ id, name, tests, ...facts }) => {
    const results = tests.map((result) => [result.name, resultText(result)] as const);
    return section(`${id}  ${name}`, columns([...Object.entries(facts), ...results]));
  });
  return section(`${backend}: ${status}`, advice, ...tested);
}

export const command = defineCommand({
  operands: ['[SELECTOR]'],
  options: {
    full: { help: 'Try all that only real hardware can show, which takes a few minutes' },
    check: { value: 'NAME', multiple: true, help: 'Make only this check of --full' },
    timeout: { value: 'TIME', help: `The seconds that each process may take (default: ${DEFAULT_TIMEOUT})` },
  },
  details:
    'The output is meant for a bug report. It fails only if a device or a setting is broken, or no device is left.',
  async run([selector], { full = false, check = [], timeout = DEFAULT_TIMEOUT }) {
    const seconds = Math.min(secondsIn('--timeout', timeout), LONGEST_TIMER_SECONDS);
    const plan = { processes: processesFor(full, check), seconds, selector, showsProgress: full };
    // For its error, where nothing matches.
    if (selector) selectDevice(selector);
    const versions = {
      offlane: packageVersion(),
      node: process.version,
      system: `${type()} ${release()} ${process.arch}`,
    };
    const settings = Object.entries(process.env).filter(([name]) => SETTINGS.test(name));
    const backends = [];
    for (const { backend } of plugins) backends.push(await examine(backend, plan));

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
