/** Free memory, from Sysman. Its handles are its own: devices are matched by UUID, and a core handle is never cast. */
import * as c from './api/generated/bindings.js';
import { ze } from './api/library.js';
import { optionally } from './api/result.js';
import { type Handle, query, queryHandle, queryHandles } from './api/struct.js';

let drivers: Handle[] | undefined;

function sysmanDrivers(): Handle[] {
  drivers ??= optionally(() => {
    ze.zesInit(0);
    return queryHandles(ze.zesDriverGet);
  });
  drivers ??= [];
  return drivers;
}

function modulesOn(driver: Handle, uuid: Uint8Array, tile: number | undefined): Handle[] {
  const [isTile, tileId] = [new Uint8Array(1), new Uint32Array(1)];
  const card = queryHandle((out) => ze.zesDriverGetDeviceByUuidExp(driver, { id: uuid }, out, isTile, tileId));
  const modules = queryHandles((count, out) => ze.zesDeviceEnumMemoryModules(card, count, out));
  const wanted = isTile[0] ? tileId[0] : tile;
  if (wanted === undefined) return modules;
  return modules.filter((module) => {
    const { onSubdevice, subdeviceId } = query(c.zes_mem_properties_t, (out) => ze.zesMemoryGetProperties(module, out));
    return onSubdevice && subdeviceId === wanted;
  });
}

/** The memory modules of the root device with this UUID, or those of one of its tiles. */
export function findMemoryModules(uuid: Uint8Array, tile?: number): Handle[] {
  for (const driver of sysmanDrivers()) {
    const modules = optionally(() => modulesOn(driver, uuid, tile));
    if (modules) return modules;
  }
  return [];
}

/** Undefined, and not 0, where Sysman cannot tell. */
export function freeBytesIn(modules: readonly Handle[]): number | undefined {
  if (modules.length === 0) return undefined;
  const free = (module: Handle) => query(c.zes_mem_state_t, (out) => ze.zesMemoryGetState(module, out)).free;
  return optionally(() => modules.reduce((sum, module) => sum + free(module), 0));
}
