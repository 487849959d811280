import { isVersionAtLeast } from '../../core/version.js';
import type { Backend, Driver } from '../../plugins/contract.js';
import type { Device } from './device.js';

/** One driver, and the devices that it runs. */
export class Platform {
  readonly backend: Backend;
  readonly name: string;
  /** `major.minor.build`, which more text may follow. */
  readonly driverVersion: string;
  readonly apiVersion: string;
  /** Each extension's version, by name. */
  readonly extensions: ReadonlyMap<string, string>;
  /** The optional abilities of the back end, and whether this driver has each. */
  readonly features: Readonly<Record<string, boolean>>;
  readonly #devicesOf: (platform: Platform) => Device[];

  constructor(backend: Backend, driver: Driver, devicesOf: (platform: Platform) => Device[]) {
    this.backend = backend;
    this.name = driver.name;
    this.driverVersion = driver.driverVersion;
    this.apiVersion = driver.apiVersion;
    this.extensions = new Map(driver.extensions);
    this.features = Object.freeze({ ...driver.features });
    this.#devicesOf = devicesOf;
  }

  /** Its devices that `ONEAPI_DEVICE_SELECTOR` leaves visible. */
  get devices(): Device[] {
    return this.#devicesOf(this);
  }

  /** Whether `driverVersion` is this one or later. */
  isDriverAtLeast(major: number, minor = 0, build = 0): boolean {
    return isVersionAtLeast(this.driverVersion, major, minor, build);
  }
}
