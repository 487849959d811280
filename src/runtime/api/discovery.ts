/** Finds devices. A back end is asked once, and only when a selector could match it. */
import { OffloadError } from '../../core/error.js';
import type { Backend, Discovery, Driver, DriverDevice, Plugin } from '../../plugins/contract.js';
import { show } from '../checks.js';
import { type DeviceState, stateOfDevice } from '../device-state.js';
import { plugins } from '../plugins.js';
import {
  type Candidate,
  discards,
  EVERY_ROOT,
  matches,
  mayMatch,
  parseSelector,
  type Selector,
  selects,
} from '../selector.js';
import { Device } from './device.js';
import { Platform } from './platform.js';
import { traceFromEnvironment } from './trace.js';

const VARIABLE = 'ONEAPI_DEVICE_SELECTOR';

interface Found {
  platforms: Platform[];
  roots: Device[];
  absence: Discovery['absence'];
}

const found = new Map<Plugin, Found>();
const warnedOf = new Set<string>();

function rank({ info }: Device | DriverDevice): number {
  if (info.type === 'cpu') return 2;
  return info.discrete ? 0 : 1;
}

function createDevice(platform: Platform, driver: Driver, native: DriverDevice, path: number[]): Device {
  const { backend } = platform;
  const state: DeviceState = { id: `${backend}:${path.join('.')}`, backend, path, driver, native };
  const subDevices = native.subDevices.map((sub, index) => createDevice(platform, driver, sub, [...path, index]));
  return new Device(state, platform, subDevices);
}

function discover(plugin: Plugin): Found {
  const known = found.get(plugin);
  if (known) return known;
  traceFromEnvironment();
  const { drivers, absence } = plugin.discover();
  const devicesOf = (platform: Platform) => devices(plugin.backend).filter((device) => device.platform === platform);
  const platforms = drivers.map((driver) => new Platform(plugin.backend, driver, devicesOf));
  const roots = drivers
    .flatMap((driver, index) => driver.devices.map((native) => ({ platform: platforms[index], driver, native })))
    .sort((a, b) => rank(a.native) - rank(b.native))
    .map(({ platform, driver, native }, index) => createDevice(platform, driver, native, [index]));
  found.set(plugin, { platforms, roots, absence });
  return { platforms, roots, absence };
}

function environmentSelector(): Selector {
  const text = process.env[VARIABLE]?.trim();
  return text ? parseSelector(text, VARIABLE) : EVERY_ROOT;
}

function candidateOf(device: Device): Candidate {
  const { path } = stateOfDevice(device);
  return { backend: device.backend, type: device.info.type, path, isRoot: path.length === 1 };
}

/** The devices that the environment selects, which are presented as roots, and their parts. */
function visibleWithin(device: Device, environment: Selector, inherited: boolean): [Device, Candidate][] {
  const candidate = candidateOf(device);
  const isRoot = selects(environment, candidate);
  const visible = isRoot || (inherited && !discards(environment, candidate));
  const parts = device.subDevices.flatMap((sub) => visibleWithin(sub, environment, visible));
  return visible ? [[device, { ...candidate, isRoot }], ...parts] : parts;
}

function warnOfUnmatched(environment: Selector, roots: Device[]): void {
  const withParts = (device: Device): Device[] => [device, ...device.subDevices.flatMap(withParts)];
  const candidates = roots.flatMap(withParts).map(candidateOf);
  for (const pattern of environment.accepts) {
    if (warnedOf.has(pattern.text) || candidates.some((candidate) => matches(pattern, candidate))) continue;
    warnedOf.add(pattern.text);
    process.emitWarning(`${VARIABLE}: ${pattern.text} matches no device`);
  }
}

function pluginsFor(...selectors: Selector[]): Plugin[] {
  return plugins.filter(({ backend, deviceType }) =>
    selectors.every((selector) => mayMatch(selector, backend, deviceType)),
  );
}

function parseGiven(selector: string | undefined): Selector {
  return selector === undefined ? EVERY_ROOT : parseSelector(selector, 'the device selector');
}

/**
 * The devices that match a selector: discrete GPUs, then integrated ones, then the host. Selectors are written as in
 * `ONEAPI_DEVICE_SELECTOR`, which applies first. The same device is always the same object.
 */
export function devices(selector?: string): Device[] {
  const wanted = parseGiven(selector);
  const environment = environmentSelector();
  const roots = pluginsFor(environment, wanted).flatMap((plugin) => discover(plugin).roots);
  if (selector === undefined && environment !== EVERY_ROOT) warnOfUnmatched(environment, roots);
  return roots
    .flatMap((root) => visibleWithin(root, environment, false))
    .filter(([, candidate]) => selects(wanted, candidate))
    .map(([device]) => device)
    .sort((a, b) => rank(a) - rank(b));
}

/** The best device that matches a selector, such as `'cuda'`, `'level_zero:0.1'` or `'*:gpu'`. Throws `NO_DEVICE`. */
export function selectDevice(selector?: string): Device {
  const [best] = devices(selector);
  if (best) return best;
  const notes = pluginsFor(environmentSelector(), parseGiven(selector)).flatMap(({ backend }) => {
    const absence = absenceOf(backend);
    return absence ? [`${backend}: ${absence.reason} ${absence.remedy}`] : [];
  });
  if (process.env[VARIABLE]) notes.push(`${VARIABLE} is ${show(process.env[VARIABLE])}`);
  const present = devices().map(({ id }) => id);
  const message = `no device matches ${show(selector ?? '*')}; present: ${present.join(', ') || 'none'}`;
  throw new OffloadError('NO_DEVICE', [message, ...notes].join('\n'));
}

/** One platform for each driver that has a device which `ONEAPI_DEVICE_SELECTOR` leaves visible. */
export function platforms(): Platform[] {
  return pluginsFor(environmentSelector())
    .flatMap((plugin) => discover(plugin).platforms)
    .filter((platform) => platform.devices.length > 0);
}

function discoverBackend(backend: Backend): Found | undefined {
  const plugin = plugins.find((each) => each.backend === backend);
  return plugin && discover(plugin);
}

/** Why a back end has no devices, whatever the environment selects. */
export function absenceOf(backend: Backend): Discovery['absence'] {
  return discoverBackend(backend)?.absence;
}

/** A back end's root devices, whatever the environment selects. */
export function rootsOf(backend: Backend): readonly Device[] {
  return discoverBackend(backend)?.roots ?? [];
}
