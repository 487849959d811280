/** Finds the Level Zero drivers that have a GPU. */

import { OffloadError } from '../../core/error.js';
import { isVersionAtLeast } from '../../core/version.js';
import { absenceOfMapping, absent } from '../common.js';
import type { Discovery, Plugin } from '../contract.js';
import * as c from './api/generated/bindings.js';
import { LOADER_NAME, openLibrary, ze } from './api/library.js';
import { optionally } from './api/result.js';
import { type Handle, pack, query, queryAll, queryHandles } from './api/struct.js';
import { LevelZeroDriver } from './driver.js';
import { shutDownAtExit } from './lifetime.js';
import { settings } from './options.js';

/** Some earlier loaders export `zeInitDrivers`, but cannot be trusted with it. */
function loaderHasInitDrivers(): boolean {
  const components = optionally(() => queryAll(c.zel_component_version_t, ze.zelLoaderGetVersions)) ?? [];
  const version = components.find(({ component_name }) => component_name === 'loader')?.component_lib_version;
  if (!version) return false;
  return isVersionAtLeast([0, 4, 8].map((offset) => version.readInt32LE(offset)).join('.'), 1, 19, 2);
}

function driversByInit(): Handle[] {
  ze.zeInit(c.ZE_INIT_FLAG_GPU_ONLY);
  return queryHandles(ze.zeDriverGet);
}

function driversByInitDrivers(): Handle[] {
  if (!loaderHasInitDrivers()) return [];
  const wanted = pack(c.ze_init_driver_type_desc_t, { flags: c.ZE_INIT_DRIVER_TYPE_FLAG_GPU });
  return queryHandles((count, handles) => ze.zeInitDrivers(count, handles, wanted));
}

function identityOf(driver: Handle): string {
  const properties = optionally(() => query(c.ze_driver_properties_t, (out) => ze.zeDriverGetProperties(driver, out)));
  return properties?.uuid.toString('hex') ?? String(driver);
}

/**
 * An old driver answers only `zeInit`, and a future one may answer only `zeInitDrivers`. Most answer both. The
 * specification says not to mix `zeDriverGet` with `zeInitDrivers`, but no other way finds both kinds of driver: the
 * loader keeps the two routes side by side, and Unified Runtime takes both as we do.
 */
function driverHandles(): Handle[] {
  const byInit = optionally(driversByInit) ?? [];
  const byInitDrivers = optionally(driversByInitDrivers) ?? [];
  const others = byInitDrivers.filter((handle) => !byInit.includes(handle));
  // The two routes may give one driver under two handles.
  const known = new Set(byInit.filter((handle) => !byInitDrivers.includes(handle)).map(identityOf));
  return [...byInit, ...others.filter((handle) => !known.has(identityOf(handle)))];
}

function remedyFor(linux: string): string {
  if (process.platform === 'linux') return linux;
  const windows = "With an Intel GPU, install Intel's graphics driver, which includes Level Zero.";
  return process.platform === 'win32' ? windows : 'Level Zero exists only on Linux and Windows.';
}

function discover(): Discovery {
  const chosen = settings();
  try {
    openLibrary();
  } catch (error) {
    const remedy = remedyFor("Install Intel's GPU compute runtime (libze1 and libze-intel-gpu1 on Debian and Ubuntu).");
    return absent(`${LOADER_NAME} could not be loaded (${(error as Error).message.split('\n')[0]}).`, remedy);
  }
  const unmappable = absenceOfMapping();
  if (unmappable) return unmappable;
  const drivers: LevelZeroDriver[] = [];
  const failures: string[] = [];
  for (const handle of driverHandles()) {
    try {
      const driver = new LevelZeroDriver(handle, chosen);
      if (driver.devices.length > 0) drivers.push(driver);
    } catch (error) {
      if (!(error instanceof OffloadError)) throw error;
      failures.push(error.message);
    }
  }
  if (drivers.length === 0) {
    const reason = ['The Level Zero loader found no driver with a GPU.', ...failures].join(' ');
    const remedy =
      'With an Intel GPU, install libze-intel-gpu1, and check that you may open /dev/dri/renderD* (the render group).';
    return absent(reason, remedyFor(remedy));
  }
  shutDownAtExit();
  return { drivers };
}

export const levelZeroPlugin: Plugin = {
  backend: 'level_zero',
  deviceType: 'gpu',
  openMp: { runtimeId: 6, runtimeName: 'level_zero', vendor: 8, vendorName: 'intel' },
  discover,
};
