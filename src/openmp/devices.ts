/** The devices that a program is offered. */
import type { Device } from '../runtime/api/device.js';
import { devices, selectDevice } from '../runtime/api/discovery.js';

/**
 * All that a selector matches, best first. Without one they are the devices of the best one's back end, so that a program
 * which shares its work among all its devices does not wait for a CPU beside a GPU.
 */
export function offeredDevices(selector: string | undefined): Device[] {
  const { backend } = selectDevice(selector);
  return devices(selector ?? backend);
}
