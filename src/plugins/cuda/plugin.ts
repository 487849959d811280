/** NVIDIA GPUs, through the driver API alone. */

import { readFileSync } from 'node:fs';
import { attempt } from '../../core/attempt.js';
import { absenceOfMapping, absent } from '../common.js';
import type { Discovery, Driver, Plugin } from '../contract.js';
import { CudaContext } from './context.js';
import { CudaDevice } from './device.js';
import { Status } from './generated/api.js';
import { cu, LIBRARY_NAME, loadLibrary, slot } from './library.js';
import { check, describeStatus } from './status.js';

const OLDEST_CUDA = 11040;
const OLDEST_COMPUTE_CAPABILITY = 60;
const INSTALL = "For an NVIDIA GPU, install NVIDIA's driver, version 470 or later; the CUDA toolkit is not needed.";
const EXPOSE =
  'Check that nvidia-smi lists a GPU, that CUDA_VISIBLE_DEVICES does not hide it, and that a container is given it.';

function dotted(cudaVersion: number): string {
  return `${Math.floor(cudaVersion / 1000)}.${(cudaVersion % 1000) / 10}`;
}

/** The driver API does not tell the driver's own version, but Linux does. */
function kernelModuleVersion(): string | undefined {
  const text = attempt(() => readFileSync('/proc/driver/nvidia/version', 'utf8'));
  const [, release, build = '.0'] = text?.match(/\s(\d+\.\d+)(\.\d+)?\s/) ?? [];
  return release && release + build;
}

function createDriver(cudaVersion: number, devices: CudaDevice[]): Driver {
  return {
    name: 'NVIDIA CUDA',
    driverVersion: kernelModuleVersion() ?? `${dotted(cudaVersion)}.0`,
    apiVersion: dotted(cudaVersion),
    extensions: new Map(),
    features: { graphs: true, nativeReflection: cudaVersion >= 12040 },
    devices,
    createContext: (chosen) => new CudaContext(chosen as readonly CudaDevice[]),
  };
}

function discover(): Discovery {
  try {
    loadLibrary();
  } catch (error) {
    return absent(`${LIBRARY_NAME} could not be loaded (${(error as Error).message}).`, INSTALL);
  }
  const unmappable = absenceOfMapping();
  if (unmappable) return unmappable;
  const status = cu.cuInit(0);
  if (status !== Status.SUCCESS) return absent(`The NVIDIA driver did not start: ${describeStatus(status)}`, EXPOSE);
  check(cu.cuDriverGetVersion(slot.words), 'read its version');
  const cudaVersion = slot.int;
  if (cudaVersion < OLDEST_CUDA) {
    return absent(`The NVIDIA driver has CUDA ${dotted(cudaVersion)}, and ${dotted(OLDEST_CUDA)} is needed`, INSTALL);
  }
  check(cu.cuDeviceGetCount(slot.words), 'count its devices');
  const all = Array.from({ length: slot.int }, (_, ordinal) => new CudaDevice(ordinal, cudaVersion));
  const devices = all.filter(({ computeCapability }) => computeCapability >= OLDEST_COMPUTE_CAPABILITY);
  if (devices.length > 0) return { drivers: [createDriver(cudaVersion, devices)] };
  if (all.length === 0) return absent('The NVIDIA driver lists no GPU', EXPOSE);
  return absent(
    `${all[0].name} is ${all[0].info.architecture}, which is too old`,
    'Use a GPU of compute capability 6.0 (Pascal) or later.',
  );
}

export const cudaPlugin: Plugin = {
  backend: 'cuda',
  deviceType: 'gpu',
  openMp: { runtimeId: 2, runtimeName: 'cuda_driver', vendor: 11, vendorName: 'nvidia' },
  discover,
};
