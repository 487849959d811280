/** Intel's own extensions. Their header belongs to its driver and is in no package, so these are written out. */

export const VERSION_STRING_EXTENSION = 'ZE_intel_get_driver_version_string';
export const COPY_OFFLOAD_EXTENSION = 'ZEX_intel_experimental_queue_copy_operations_offload_hint';
export const EXTERNAL_SEMAPHORE_EXTENSION = 'ZE_intel_experimental_external_semaphore';

export const GET_VERSION_STRING = [
  ['hDriver', 'handle'],
  ['pDriverVersion', 'pointer'],
  ['pVersionSize', 'pointer'],
] as const;

export const EXTERNAL_SEMAPHORE_FUNCTIONS = [
  'zeIntelDeviceImportExternalSemaphoreExp',
  'zeIntelCommandListAppendWaitExternalSemaphoresExp',
  'zeIntelCommandListAppendSignalExternalSemaphoresExp',
  'zeIntelDeviceReleaseExternalSemaphoreExp',
];

export const copyOffloadHint = {
  bytes: 24,
  stype: 0x0003001b,
  fields: { copyOffloadEnabled: { offset: 16, kind: 'u8' } },
} as const;
