/** Intel's own extensions. Their header belongs to its driver and is in no package, so these are written out. */

export const VERSION_STRING_EXTENSION = 'ZE_intel_get_driver_version_string';
export const COPY_OFFLOAD_EXTENSION = 'ZEX_intel_experimental_queue_copy_operations_offload_hint';
export const EXTERNAL_SEMAPHORE_EXTENSION = 'ZE_intel_experimental_external_semaphore';

export const GET_VERSION_STRING = [
  ['hDriver', 'handle'],
  ['pDriverVersion', 'pointer'],
  ['pVersionSize', 'pointer'],
] as const;

/** To import, wait, signal and release. Each takes what its standard successor does. */
export const EXTERNAL_SEMAPHORE_FUNCTIONS = [
  'zeIntelDeviceImportExternalSemaphoreExp',
  'zeIntelCommandListAppendWaitExternalSemaphoresExp',
  'zeIntelCommandListAppendSignalExternalSemaphoresExp',
  'zeIntelDeviceReleaseExternalSemaphoreExp',
];

/** The structures are laid out as the standard ones are, with these structure types and flags. */
export const EXTERNAL_SEMAPHORE_NUMBERS = {
  description: 0x0003001e,
  file: 0x00030023,
  signal: 0x00030024,
  wait: 0x00030025,
  binary: 0,
  timeline: 7,
};

export const copyOffloadHint = {
  bytes: 24,
  stype: 0x0003001b,
  fields: { copyOffloadEnabled: { offset: 16, kind: 'u8' } },
} as const;
