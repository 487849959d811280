import type { Backend, Driver, DriverDevice } from '../plugins/contract.js';
import { invalid, show } from './checks.js';

/** A device as the runtime's insides know it. */
export interface DeviceState {
  readonly id: string;
  readonly backend: Backend;
  /** The indices of root, sub-device and compute slice. */
  readonly path: readonly number[];
  readonly driver: Driver;
  readonly native: DriverDevice;
}

const states = new WeakMap<object, DeviceState>();

export function registerDevice(device: object, state: DeviceState): void {
  states.set(device, state);
}

export function stateOfDevice(device: unknown, operation = 'device'): DeviceState {
  const state = states.get(device as object);
  if (!state) throw invalid(`${operation}: ${show(device)} is not a device`);
  return state;
}

/** The parts of one root device can all reach its memory. */
export function sharesMemory(a: DeviceState, b: DeviceState): boolean {
  return a.backend === b.backend && a.path[0] === b.path[0];
}
