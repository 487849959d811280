/** External semaphores, through the standard extension or else Intel's older one. Only immediate lists take them. */
import { loadKoffi } from '../../core/koffi.js';
import type { DriverDevice, DriverQueue } from '../contract.js';
import type { DriverSemaphore } from '../interop.js';
import * as c from './api/generated/bindings.js';
import { EXTERNAL_SEMAPHORE_FUNCTIONS, EXTERNAL_SEMAPHORE_NUMBERS } from './api/intel.js';
import { type Api, bindAddress, type Signature, ze } from './api/library.js';
import { chain, type Handle, pack, queryHandle, wordArray } from './api/struct.js';
import type { LevelZeroDevice } from './device.js';
import type { LevelZeroDriver } from './driver.js';
import { hasStandardSemaphores } from './features.js';
import { own } from './lifetime.js';
import type { LevelZeroQueue } from './queue/queue.js';

/** All in which the two extensions differ. */
interface Dialect {
  numbers: typeof EXTERNAL_SEMAPHORE_NUMBERS;
  import: Api['zeDeviceImportExternalSemaphoreExt'];
  wait: Api['zeCommandListAppendWaitExternalSemaphoreExt'];
  signal: Api['zeCommandListAppendSignalExternalSemaphoreExt'];
  release: Api['zeDeviceReleaseExternalSemaphoreExt'];
  /** The form of a loader's handle that those functions take. */
  translate(type: number, handle: Handle): Handle;
}

const PARAMETERS = {
  wait: c.ze_external_semaphore_wait_params_ext_t,
  signal: c.ze_external_semaphore_signal_params_ext_t,
};

function standardDialect(): Dialect {
  return {
    numbers: {
      description: c.ze_external_semaphore_ext_desc_t.stype,
      file: c.ze_external_semaphore_fd_ext_desc_t.stype,
      signal: PARAMETERS.signal.stype,
      wait: PARAMETERS.wait.stype,
      binary: c.ZE_EXTERNAL_SEMAPHORE_EXT_FLAG_OPAQUE_FD,
      timeline: c.ZE_EXTERNAL_SEMAPHORE_EXT_FLAG_VK_TIMELINE_SEMAPHORE_FD,
    },
    import: (...args) => ze.zeDeviceImportExternalSemaphoreExt(...args),
    wait: (...args) => ze.zeCommandListAppendWaitExternalSemaphoreExt(...args),
    signal: (...args) => ze.zeCommandListAppendSignalExternalSemaphoreExt(...args),
    release: (...args) => ze.zeDeviceReleaseExternalSemaphoreExt(...args),
    translate: (_, handle) => handle,
  };
}

function intelDialect(driver: LevelZeroDriver): Dialect {
  const [importName, waitName, signalName, releaseName] = EXTERNAL_SEMAPHORE_FUNCTIONS;
  const bind = <S extends Signature>(name: string, signature: S) =>
    bindAddress(name, signature, driver.addressOf(name)!);
  return {
    numbers: EXTERNAL_SEMAPHORE_NUMBERS,
    import: bind(importName, c.FUNCTIONS.zeDeviceImportExternalSemaphoreExt),
    wait: bind(waitName, c.FUNCTIONS.zeCommandListAppendWaitExternalSemaphoreExt),
    signal: bind(signalName, c.FUNCTIONS.zeCommandListAppendSignalExternalSemaphoreExt),
    release: bind(releaseName, c.FUNCTIONS.zeDeviceReleaseExternalSemaphoreExt),
    translate: (type, handle) => driver.translate(type, handle),
  };
}

/** After release 26.01, Intel's driver closes the descriptor that it is given, even if the import fails. */
function descriptorFor(driver: LevelZeroDriver, fd: number): number {
  if (process.platform !== 'linux' || !driver.hasBuild(36712)) return fd;
  return loadKoffi().load(null).func('int dup(int fd)')(fd);
}

/** The driver has the feature. */
export function importNativeSemaphore(device: DriverDevice, fd: number, isTimeline: boolean): DriverSemaphore {
  const { driver, handle: deviceHandle } = device as LevelZeroDevice;
  const dialect = hasStandardSemaphores(driver) ? standardDialect() : intelDialect(driver);
  const { numbers, translate } = dialect;
  const flags = isTimeline ? numbers.timeline : numbers.binary;
  const description = chain([
    pack({ ...c.ze_external_semaphore_ext_desc_t, stype: numbers.description }, { flags }),
    pack({ ...c.ze_external_semaphore_fd_ext_desc_t, stype: numbers.file }, { fd: descriptorFor(driver, fd) }),
  ]);
  const handle = queryHandle((out) => dialect.import(translate(c.ZEL_HANDLE_DEVICE, deviceHandle), description, out));
  const append = (operation: 'wait' | 'signal') => (queue: DriverQueue, value: bigint) => {
    const parameters = pack({ ...PARAMETERS[operation], stype: numbers[operation] }, { value });
    (queue as LevelZeroQueue).appendImmediate((list) => {
      dialect[operation](translate(c.ZEL_HANDLE_COMMAND_LIST, list), 1, wordArray([handle]), parameters, 0, 0, null);
    });
  };
  const { release } = own('semaphore', () => dialect.release(handle));
  return { handle: BigInt(handle), wait: append('wait'), signal: append('signal'), destroy: release };
}
