import type { Device } from '../../runtime/api/device.js';
import { devices, selectDevice } from '../../runtime/api/discovery.js';
import type { Platform } from '../../runtime/api/platform.js';
import { defineCommand } from '../command.js';
import { columns, formatBytes, listFlags, section } from '../text.js';

function deviceData({ id, name, info, subDevices }: Device): object {
  return { id, name, info, subDevices: subDevices.map(deviceData) };
}

function platformData(platform: Platform, members: Device[]): object {
  const { backend, name, driverVersion, apiVersion, features } = platform;
  const extensions = Object.fromEntries(platform.extensions);
  return { backend, name, driverVersion, apiVersion, features, extensions, devices: members.map(deviceData) };
}

function deviceText({ id, name, info, subDevices }: Device): string {
  const { f16, f64, atomics64 } = info;
  const kind = info.type === 'cpu' ? 'CPU' : `${info.discrete ? 'discrete' : 'integrated'} GPU`;
  const facts = columns([
    ['kind', [kind, info.vendor, info.architecture, info.code && `${info.code} code`].filter(Boolean).join(', ')],
    ['compute units', `${info.computeUnits}${info.clockMHz ? ` at ${info.clockMHz} MHz` : ''}`],
    ['memory', `${formatBytes(info.memoryBytes)}, up to ${formatBytes(info.maxAllocationBytes)} in one array`],
    ['groups', `up to ${info.maxGroupSize} work-items, with ${formatBytes(info.localMemoryBytes)} of local memory`],
    ['subgroup sizes', info.subgroupSizes.join(', ')],
    ['features', listFlags({ f16, f64, atomics64 }) || 'none'],
  ]);
  return section(`${id}  ${name}`, facts, ...subDevices.map(deviceText));
}

function platformText({ backend, name, driverVersion, apiVersion, features }: Platform, members: Device[]): string {
  const title = `${backend}: ${name}, driver ${driverVersion}, API ${apiVersion}`;
  return section(title, columns([['features', listFlags(features)]]), ...members.map(deviceText));
}

export const command = defineCommand({
  operands: ['[SELECTOR]'],
  options: {},
  details: 'A selector is written as in ONEAPI_DEVICE_SELECTOR, such as cuda, level_zero:0.1 or "*:gpu".',
  async run([selector]) {
    // For its error, where nothing matches.
    selectDevice(selector);
    const found = devices(selector);
    const groups = [...new Set(found.map(({ platform }) => platform))].map((platform) => {
      return [platform, found.filter((device) => device.platform === platform)] as const;
    });
    return {
      data: { platforms: groups.map((group) => platformData(...group)) },
      text: groups.map((group) => platformText(...group)).join('\n\n'),
    };
  },
});
