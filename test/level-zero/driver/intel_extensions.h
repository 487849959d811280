// Extensions of Intel's driver, which the Level Zero headers do not declare.
#pragma once
#include <ze_api.h>

constexpr uint32_t copyOffloadType = 0x0003001B;

struct CopyOffloadDescriptor : ze_base_desc_t {
  ze_bool_t enabled;
};

// The semaphore structures have the layout of the standard ones, with other types and flags.
constexpr uint32_t intelSemaphoreType = 0x0003001E;
constexpr uint32_t intelSemaphoreFdType = 0x00030023;
constexpr uint32_t intelSemaphoreSignalType = 0x00030024;
constexpr uint32_t intelSemaphoreWaitType = 0x00030025;
constexpr uint32_t intelOpaqueFd = 0, intelTimelineFd = 7;

ze_result_t zeIntelGetDriverVersionString(ze_driver_handle_t, char*, size_t*);

decltype(zeDeviceImportExternalSemaphoreExt) zeIntelDeviceImportExternalSemaphoreExp;
decltype(zeDeviceReleaseExternalSemaphoreExt) zeIntelDeviceReleaseExternalSemaphoreExp;
decltype(zeCommandListAppendWaitExternalSemaphoreExt) zeIntelCommandListAppendWaitExternalSemaphoresExp;
decltype(zeCommandListAppendSignalExternalSemaphoreExt) zeIntelCommandListAppendSignalExternalSemaphoresExp;
