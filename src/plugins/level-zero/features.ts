/** What a driver can do. A feature needs its extension, and every one of its functions. */
import { isVersionAtLeast } from '../../core/version.js';
import * as c from './api/generated/bindings.js';
import { COPY_OFFLOAD_EXTENSION, EXTERNAL_SEMAPHORE_EXTENSION, EXTERNAL_SEMAPHORE_FUNCTIONS } from './api/intel.js';
import { type Api, bindAddress, isExported, ze } from './api/library.js';
import type { Handle } from './api/struct.js';
import type { LevelZeroDriver } from './driver.js';

const MUTABLE_FUNCTIONS = [
  'zeCommandListGetNextCommandIdExp',
  'zeCommandListGetNextCommandIdWithKernelsExp',
  'zeCommandListUpdateMutableCommandsExp',
  'zeCommandListUpdateMutableCommandKernelsExp',
] as const;

const SEMAPHORE_FUNCTIONS = [
  'zeDeviceImportExternalSemaphoreExt',
  'zeCommandListAppendWaitExternalSemaphoreExt',
  'zeCommandListAppendSignalExternalSemaphoreExt',
  'zeDeviceReleaseExternalSemaphoreExt',
] as const;

/** The functions of mutable command lists, from the loader or straight from the driver. */
export interface MutableRoute {
  api: Pick<Api, (typeof MUTABLE_FUNCTIONS)[number]>;
  /** The form of a loader's handle that those functions take. */
  translate(type: number, handle: Handle): Handle;
}

export function findMutableRoute(driver: LevelZeroDriver): MutableRoute | undefined {
  if (driver.hasExtension(c.ZE_MUTABLE_COMMAND_LIST_EXP_NAME, 1, 1) && MUTABLE_FUNCTIONS.every(isExported)) {
    return { api: ze, translate: (_, handle) => handle };
  }
  const entries = [];
  for (const name of MUTABLE_FUNCTIONS) {
    const address = driver.addressOf(name);
    if (!address) return undefined;
    entries.push([name, bindAddress(name, c.FUNCTIONS[name], address)]);
  }
  return { api: Object.fromEntries(entries), translate: (type, handle) => driver.translate(type, handle) };
}

export function hasStandardSemaphores(driver: LevelZeroDriver): boolean {
  return driver.hasExtension(c.ZE_EXTERNAL_SEMAPHORES_EXTENSION_NAME) && SEMAPHORE_FUNCTIONS.every(isExported);
}

function hasIntelSemaphores(driver: LevelZeroDriver): boolean {
  return (
    driver.hasExtension(EXTERNAL_SEMAPHORE_EXTENSION) &&
    EXTERNAL_SEMAPHORE_FUNCTIONS.every((name) => driver.addressOf(name))
  );
}

function hasInOrderLists({ settings, driverVersion }: LevelZeroDriver): boolean {
  // This function came in the same release as the flag, which an older loader's validation refuses.
  if (!isExported('zeDeviceGetRootDevice')) return false;
  // Earlier drivers take the flag, but are not trusted to honour it.
  return settings.inOrderLists ?? isVersionAtLeast(driverVersion, 1, 6, 32149);
}

export function detectFeatures(driver: LevelZeroDriver) {
  return Object.freeze({
    globalOffset: driver.hasExtension(c.ZE_GLOBAL_OFFSET_EXP_NAME) && isExported('zeKernelSetGlobalOffsetExp'),
    moduleProgram: driver.hasExtension(c.ZE_MODULE_PROGRAM_EXP_NAME),
    // Before release 25.13, later commands of an in-order list do not wait for a list that was appended to it.
    immediateAppend:
      driver.hasBuild(33276) &&
      driver.hasExtension(c.ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_NAME) &&
      isExported('zeCommandListImmediateAppendCommandListsExp'),
    euCount: driver.hasExtension(c.ZE_EU_COUNT_EXT_NAME),
    copyOffload: driver.hasExtension(COPY_OFFLOAD_EXTENSION),
    mutableLists: driver.mutableRoute !== undefined,
    externalSemaphores: hasStandardSemaphores(driver) || hasIntelSemaphores(driver),
    inOrderLists: hasInOrderLists(driver),
  });
}

export type Features = ReturnType<typeof detectFeatures>;
