// The tables through which the loader reaches the driver, and the functions that are found by name.
#include <ze_ddi.h>
#include <zes_ddi.h>

#include "call.h"
#include "driver.h"
#include "intel_extensions.h"

using namespace driver;

/// Fills an entry that came with API 1.`minor`. An older loader's table ends before it, and an older driver lacks it.
#define OFFER(prefix, name, minor) \
  if (loader >= ZE_MAKE_VERSION(1, minor) && settings().hasApi(minor)) table->pfn##name = ENTRY_POINT(prefix##name)

ze_result_t zeGetGlobalProcAddrTable(ze_api_version_t loader, ze_global_dditable_t* table) {
  OFFER(ze, Init, 0);
  OFFER(ze, InitDrivers, 10);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDriverProcAddrTable(ze_api_version_t loader, ze_driver_dditable_t* table) {
  OFFER(zeDriver, Get, 0);
  OFFER(zeDriver, GetApiVersion, 0);
  OFFER(zeDriver, GetProperties, 0);
  OFFER(zeDriver, GetExtensionProperties, 0);
  OFFER(zeDriver, GetExtensionFunctionAddress, 0);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDeviceProcAddrTable(ze_api_version_t loader, ze_device_dditable_t* table) {
  OFFER(zeDevice, Get, 0);
  OFFER(zeDevice, GetSubDevices, 0);
  OFFER(zeDevice, GetProperties, 0);
  OFFER(zeDevice, GetComputeProperties, 0);
  OFFER(zeDevice, GetModuleProperties, 0);
  OFFER(zeDevice, GetCommandQueueGroupProperties, 0);
  OFFER(zeDevice, GetMemoryProperties, 0);
  OFFER(zeDevice, GetMemoryAccessProperties, 0);
  OFFER(zeDevice, GetCacheProperties, 0);
  OFFER(zeDevice, GetImageProperties, 0);
  OFFER(zeDevice, GetP2PProperties, 0);
  OFFER(zeDevice, CanAccessPeer, 0);
  OFFER(zeDevice, GetStatus, 0);
  OFFER(zeDevice, GetGlobalTimestamps, 1);
  OFFER(zeDevice, GetRootDevice, 7);
  OFFER(zeDevice, ImportExternalSemaphoreExt, 12);
  OFFER(zeDevice, ReleaseExternalSemaphoreExt, 12);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetContextProcAddrTable(ze_api_version_t loader, ze_context_dditable_t* table) {
  OFFER(zeContext, Create, 0);
  OFFER(zeContext, Destroy, 0);
  OFFER(zeContext, GetStatus, 0);
  OFFER(zeContext, MakeMemoryResident, 0);
  OFFER(zeContext, EvictMemory, 0);
  OFFER(zeContext, CreateEx, 1);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetCommandQueueProcAddrTable(ze_api_version_t loader, ze_command_queue_dditable_t* table) {
  OFFER(zeCommandQueue, Create, 0);
  OFFER(zeCommandQueue, Destroy, 0);
  OFFER(zeCommandQueue, ExecuteCommandLists, 0);
  OFFER(zeCommandQueue, Synchronize, 0);
  OFFER(zeCommandQueue, GetOrdinal, 9);
  OFFER(zeCommandQueue, GetIndex, 9);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetCommandListProcAddrTable(ze_api_version_t loader, ze_command_list_dditable_t* table) {
  OFFER(zeCommandList, Create, 0);
  OFFER(zeCommandList, CreateImmediate, 0);
  OFFER(zeCommandList, Destroy, 0);
  OFFER(zeCommandList, Close, 0);
  OFFER(zeCommandList, Reset, 0);
  OFFER(zeCommandList, AppendWriteGlobalTimestamp, 0);
  OFFER(zeCommandList, AppendBarrier, 0);
  OFFER(zeCommandList, AppendMemoryCopy, 0);
  OFFER(zeCommandList, AppendMemoryFill, 0);
  OFFER(zeCommandList, AppendImageCopy, 0);
  OFFER(zeCommandList, AppendImageCopyRegion, 0);
  OFFER(zeCommandList, AppendImageCopyToMemory, 0);
  OFFER(zeCommandList, AppendImageCopyFromMemory, 0);
  OFFER(zeCommandList, AppendMemoryPrefetch, 0);
  OFFER(zeCommandList, AppendMemAdvise, 0);
  OFFER(zeCommandList, AppendSignalEvent, 0);
  OFFER(zeCommandList, AppendWaitOnEvents, 0);
  OFFER(zeCommandList, AppendEventReset, 0);
  OFFER(zeCommandList, AppendLaunchKernel, 0);
  OFFER(zeCommandList, HostSynchronize, 6);
  OFFER(zeCommandList, GetDeviceHandle, 9);
  OFFER(zeCommandList, GetContextHandle, 9);
  OFFER(zeCommandList, GetOrdinal, 9);
  OFFER(zeCommandList, ImmediateGetIndex, 9);
  OFFER(zeCommandList, IsImmediate, 9);
  OFFER(zeCommandList, AppendSignalExternalSemaphoreExt, 12);
  OFFER(zeCommandList, AppendWaitExternalSemaphoreExt, 12);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetCommandListExpProcAddrTable(ze_api_version_t loader, ze_command_list_exp_dditable_t* table) {
  OFFER(zeCommandList, ImmediateAppendCommandListsExp, 9);
  if (!settings().lists(ZE_MUTABLE_COMMAND_LIST_EXP_NAME, 1)) return ZE_RESULT_SUCCESS;
  OFFER(zeCommandList, GetNextCommandIdExp, 9);
  OFFER(zeCommandList, UpdateMutableCommandsExp, 9);
  OFFER(zeCommandList, UpdateMutableCommandSignalEventExp, 9);
  OFFER(zeCommandList, UpdateMutableCommandWaitEventsExp, 9);
  OFFER(zeCommandList, GetNextCommandIdWithKernelsExp, 10);
  OFFER(zeCommandList, UpdateMutableCommandKernelsExp, 10);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetImageProcAddrTable(ze_api_version_t loader, ze_image_dditable_t* table) {
  OFFER(zeImage, Create, 0);
  OFFER(zeImage, Destroy, 0);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetSamplerProcAddrTable(ze_api_version_t loader, ze_sampler_dditable_t* table) {
  OFFER(zeSampler, Create, 0);
  OFFER(zeSampler, Destroy, 0);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetMemProcAddrTable(ze_api_version_t loader, ze_mem_dditable_t* table) {
  OFFER(zeMem, AllocShared, 0);
  OFFER(zeMem, AllocDevice, 0);
  OFFER(zeMem, AllocHost, 0);
  OFFER(zeMem, Free, 0);
  OFFER(zeMem, GetAllocProperties, 0);
  OFFER(zeMem, GetAddressRange, 0);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetFenceProcAddrTable(ze_api_version_t loader, ze_fence_dditable_t* table) {
  OFFER(zeFence, Create, 0);
  OFFER(zeFence, Destroy, 0);
  OFFER(zeFence, HostSynchronize, 0);
  OFFER(zeFence, QueryStatus, 0);
  OFFER(zeFence, Reset, 0);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetEventPoolProcAddrTable(ze_api_version_t loader, ze_event_pool_dditable_t* table) {
  OFFER(zeEventPool, Create, 0);
  OFFER(zeEventPool, Destroy, 0);
  OFFER(zeEventPool, GetContextHandle, 9);
  OFFER(zeEventPool, GetFlags, 9);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetEventProcAddrTable(ze_api_version_t loader, ze_event_dditable_t* table) {
  OFFER(zeEvent, Create, 0);
  OFFER(zeEvent, Destroy, 0);
  OFFER(zeEvent, HostSignal, 0);
  OFFER(zeEvent, HostSynchronize, 0);
  OFFER(zeEvent, QueryStatus, 0);
  OFFER(zeEvent, HostReset, 0);
  OFFER(zeEvent, QueryKernelTimestamp, 0);
  OFFER(zeEvent, GetEventPool, 9);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetModuleProcAddrTable(ze_api_version_t loader, ze_module_dditable_t* table) {
  OFFER(zeModule, Create, 0);
  OFFER(zeModule, Destroy, 0);
  OFFER(zeModule, DynamicLink, 0);
  OFFER(zeModule, GetNativeBinary, 0);
  OFFER(zeModule, GetGlobalPointer, 0);
  OFFER(zeModule, GetKernelNames, 0);
  OFFER(zeModule, GetProperties, 0);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetModuleBuildLogProcAddrTable(ze_api_version_t loader, ze_module_build_log_dditable_t* table) {
  OFFER(zeModuleBuildLog, Destroy, 0);
  OFFER(zeModuleBuildLog, GetString, 0);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetKernelProcAddrTable(ze_api_version_t loader, ze_kernel_dditable_t* table) {
  OFFER(zeKernel, Create, 0);
  OFFER(zeKernel, Destroy, 0);
  OFFER(zeKernel, SetGroupSize, 0);
  OFFER(zeKernel, SuggestGroupSize, 0);
  OFFER(zeKernel, SetArgumentValue, 0);
  OFFER(zeKernel, SetIndirectAccess, 0);
  OFFER(zeKernel, GetIndirectAccess, 0);
  OFFER(zeKernel, GetProperties, 0);
  OFFER(zeKernel, GetName, 0);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetKernelExpProcAddrTable(ze_api_version_t loader, ze_kernel_exp_dditable_t* table) {
  OFFER(zeKernel, SetGlobalOffsetExp, 1);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zesGetGlobalProcAddrTable(ze_api_version_t loader, zes_global_dditable_t* table) {
  OFFER(zes, Init, 5);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zesGetDriverProcAddrTable(ze_api_version_t loader, zes_driver_dditable_t* table) {
  OFFER(zesDriver, Get, 5);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zesGetDriverExpProcAddrTable(ze_api_version_t loader, zes_driver_exp_dditable_t* table) {
  OFFER(zesDriver, GetDeviceByUuidExp, 9);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zesGetDeviceProcAddrTable(ze_api_version_t loader, zes_device_dditable_t* table) {
  OFFER(zesDevice, EnumMemoryModules, 0);
  OFFER(zesDevice, Get, 5);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zesGetMemoryProcAddrTable(ze_api_version_t loader, zes_memory_dditable_t* table) {
  OFFER(zesMemory, GetProperties, 0);
  OFFER(zesMemory, GetState, 0);
  return ZE_RESULT_SUCCESS;
}

void* driver::extensionFunction(const std::string& name) {
#define OFFER_BY_NAME(condition, function) \
  if (name == #function && (condition)) return reinterpret_cast<void*>(ENTRY_POINT(function))

  const bool semaphores = settings().lists(intelSemaphoreExtension), mutation = settings().mutableByAddress;
  OFFER_BY_NAME(settings().lists(versionStringExtension), zeIntelGetDriverVersionString);
  OFFER_BY_NAME(settings().lists(ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_NAME),
                zeCommandListImmediateAppendCommandListsExp);
  OFFER_BY_NAME(semaphores, zeIntelDeviceImportExternalSemaphoreExp);
  OFFER_BY_NAME(semaphores, zeIntelDeviceReleaseExternalSemaphoreExp);
  OFFER_BY_NAME(semaphores, zeIntelCommandListAppendWaitExternalSemaphoresExp);
  OFFER_BY_NAME(semaphores, zeIntelCommandListAppendSignalExternalSemaphoresExp);
  OFFER_BY_NAME(mutation, zeCommandListGetNextCommandIdExp);
  OFFER_BY_NAME(mutation, zeCommandListUpdateMutableCommandsExp);
  OFFER_BY_NAME(mutation, zeCommandListUpdateMutableCommandSignalEventExp);
  OFFER_BY_NAME(mutation, zeCommandListUpdateMutableCommandWaitEventsExp);
  OFFER_BY_NAME(mutation, zeCommandListGetNextCommandIdWithKernelsExp);
  OFFER_BY_NAME(mutation, zeCommandListUpdateMutableCommandKernelsExp);
  return nullptr;
}

// Loader 1.8 refuses a driver that lacks any of its tables, so these are exported and left empty.
#define EMPTY_TABLE(name)                                                       \
  ze_result_t empty_##name(ze_api_version_t, void*) asm(#name "ProcAddrTable"); \
  ze_result_t empty_##name(ze_api_version_t, void*) {                           \
    return ZE_RESULT_SUCCESS;                                                   \
  }

EMPTY_TABLE(zeGetDeviceExp)
EMPTY_TABLE(zeGetEventExp)
EMPTY_TABLE(zeGetFabricEdgeExp)
EMPTY_TABLE(zeGetFabricVertexExp)
EMPTY_TABLE(zeGetImageExp)
EMPTY_TABLE(zeGetPhysicalMem)
EMPTY_TABLE(zeGetVirtualMem)
EMPTY_TABLE(zesGetDiagnostics)
EMPTY_TABLE(zesGetEngine)
EMPTY_TABLE(zesGetFabricPort)
EMPTY_TABLE(zesGetFan)
EMPTY_TABLE(zesGetFirmware)
EMPTY_TABLE(zesGetFrequency)
EMPTY_TABLE(zesGetLed)
EMPTY_TABLE(zesGetPerformanceFactor)
EMPTY_TABLE(zesGetPower)
EMPTY_TABLE(zesGetPsu)
EMPTY_TABLE(zesGetRas)
EMPTY_TABLE(zesGetScheduler)
EMPTY_TABLE(zesGetStandby)
EMPTY_TABLE(zesGetTemperature)
EMPTY_TABLE(zetGetCommandList)
EMPTY_TABLE(zetGetContext)
EMPTY_TABLE(zetGetDebug)
EMPTY_TABLE(zetGetDevice)
EMPTY_TABLE(zetGetKernel)
EMPTY_TABLE(zetGetMetric)
EMPTY_TABLE(zetGetMetricGroup)
EMPTY_TABLE(zetGetMetricGroupExp)
EMPTY_TABLE(zetGetMetricQuery)
EMPTY_TABLE(zetGetMetricQueryPool)
EMPTY_TABLE(zetGetMetricStreamer)
EMPTY_TABLE(zetGetModule)
EMPTY_TABLE(zetGetTracerExp)
