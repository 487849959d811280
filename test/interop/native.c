// Stands for a native library that uses Level Zero in the same process. Any failed call ends the process.
#include <level_zero/ze_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#define CHECK(call)                                    \
  do {                                                 \
    ze_result_t result = (call);                       \
    if (result != ZE_RESULT_SUCCESS) {                 \
      fprintf(stderr, "%s gave %#x\n", #call, result); \
      abort();                                         \
    }                                                  \
  } while (0)

enum { GROUP_SIZE = 4, MOST_DEVICES = 8 };

static const ze_command_queue_desc_t queueDescription = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                                         .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};

ze_driver_handle_t findDriver(void) {
  uint32_t count = 1;
  ze_driver_handle_t driver;
  CHECK(zeInit(ZE_INIT_FLAG_GPU_ONLY));
  CHECK(zeDriverGet(&count, &driver));
  return driver;
}

ze_device_handle_t findCard(uint32_t index) {
  uint32_t count = MOST_DEVICES;
  ze_device_handle_t cards[MOST_DEVICES];
  CHECK(zeDeviceGet(findDriver(), &count, cards));
  return cards[index];
}

ze_device_handle_t findTile(ze_device_handle_t card, uint32_t index) {
  uint32_t count = MOST_DEVICES;
  ze_device_handle_t tiles[MOST_DEVICES];
  CHECK(zeDeviceGetSubDevices(card, &count, tiles));
  return tiles[index];
}

ze_context_handle_t createContext(void) {
  ze_context_handle_t context;
  CHECK(zeContextCreate(findDriver(), &(ze_context_desc_t){.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
  return context;
}

ze_command_list_handle_t createImmediateList(ze_context_handle_t context, ze_device_handle_t device) {
  ze_command_list_handle_t list;
  CHECK(zeCommandListCreateImmediate(context, device, &queueDescription, &list));
  return list;
}

ze_command_list_handle_t createRegularList(ze_context_handle_t context, ze_device_handle_t device) {
  const ze_command_list_desc_t description = {.stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC};
  ze_command_list_handle_t list;
  CHECK(zeCommandListCreate(context, device, &description, &list));
  return list;
}

ze_command_queue_handle_t createCommandQueue(ze_context_handle_t context, ze_device_handle_t device) {
  ze_command_queue_handle_t queue;
  CHECK(zeCommandQueueCreate(context, device, &queueDescription, &queue));
  return queue;
}

ze_event_pool_handle_t createEventPool(ze_context_handle_t context) {
  const ze_event_pool_desc_t description = {
      .stype = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE, .count = 4};
  ze_event_pool_handle_t pool;
  CHECK(zeEventPoolCreate(context, &description, 0, NULL, &pool));
  return pool;
}

ze_event_handle_t createEvent(ze_event_pool_handle_t pool, uint32_t index) {
  const ze_event_desc_t description = {
      .stype = ZE_STRUCTURE_TYPE_EVENT_DESC, .index = index, .signal = ZE_EVENT_SCOPE_FLAG_HOST};
  ze_event_handle_t event;
  CHECK(zeEventCreate(pool, &description, &event));
  return event;
}

ze_module_handle_t createModule(ze_context_handle_t context, ze_device_handle_t device, uint8_t *spirv, size_t size) {
  const ze_module_desc_t description = {
      .stype = ZE_STRUCTURE_TYPE_MODULE_DESC, .inputSize = size, .pInputModule = spirv, .pBuildFlags = ""};
  ze_module_handle_t module;
  CHECK(zeModuleCreate(context, device, &description, &module, NULL));
  return module;
}

ze_kernel_handle_t createKernel(ze_module_handle_t module, const char *name) {
  const ze_kernel_desc_t description = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name};
  ze_kernel_handle_t kernel;
  CHECK(zeKernelCreate(module, &description, &kernel));
  return kernel;
}

// `kind` is "device", "shared" or "host".
void *allocate(ze_context_handle_t context, ze_device_handle_t device, const char *kind, size_t size) {
  const ze_device_mem_alloc_desc_t onDevice = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
  const ze_host_mem_alloc_desc_t onHost = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
  void *memory;
  if (*kind == 'd') CHECK(zeMemAllocDevice(context, &onDevice, size, 0, device, &memory));
  if (*kind == 's') CHECK(zeMemAllocShared(context, &onDevice, &onHost, size, 0, device, &memory));
  if (*kind == 'h') CHECK(zeMemAllocHost(context, &onHost, size, 0, &memory));
  return memory;
}

// Runs a kernel of an array and a number. The event may be null.
void launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel, int *array, uint32_t length, int number,
            ze_event_handle_t after) {
  CHECK(zeKernelSetGroupSize(kernel, GROUP_SIZE, 1, 1));
  CHECK(zeKernelSetArgumentValue(kernel, 0, sizeof array, &array));
  CHECK(zeKernelSetArgumentValue(kernel, 1, sizeof number, &number));
  const ze_group_count_t groups = {length / GROUP_SIZE, 1, 1};
  CHECK(zeCommandListAppendLaunchKernel(list, kernel, &groups, NULL, after ? 1 : 0, after ? &after : NULL));
}

// Fills an array once one event is signalled, and then signals another.
void fillBetween(ze_command_list_handle_t list, int *array, uint32_t length, int value, ze_event_handle_t after,
                 ze_event_handle_t done) {
  CHECK(zeCommandListAppendMemoryFill(list, array, &value, sizeof value, length * sizeof value, done, 1, &after));
}

// One float for each texel.
ze_image_handle_t createImage(ze_context_handle_t context, ze_device_handle_t device, uint32_t width, uint32_t height) {
  const ze_image_desc_t description = {
      .stype = ZE_STRUCTURE_TYPE_IMAGE_DESC,
      .flags = ZE_IMAGE_FLAG_KERNEL_WRITE,
      .type = ZE_IMAGE_TYPE_2D,
      .format = {ZE_IMAGE_FORMAT_LAYOUT_32, ZE_IMAGE_FORMAT_TYPE_FLOAT, ZE_IMAGE_FORMAT_SWIZZLE_R,
                 ZE_IMAGE_FORMAT_SWIZZLE_0, ZE_IMAGE_FORMAT_SWIZZLE_0, ZE_IMAGE_FORMAT_SWIZZLE_1},
      .width = width,
      .height = height,
      .depth = 1,
  };
  ze_image_handle_t image;
  CHECK(zeImageCreate(context, device, &description, &image));
  return image;
}

// Copies texels in once one event is signalled, and then signals another. Both may be null.
void copyToImage(ze_command_list_handle_t list, ze_image_handle_t image, void *texels, ze_event_handle_t after,
                 ze_event_handle_t done) {
  CHECK(zeCommandListAppendImageCopyFromMemory(list, image, texels, NULL, done, after ? 1 : 0, after ? &after : NULL));
}

void execute(ze_command_queue_handle_t queue, ze_command_list_handle_t list) {
  CHECK(zeCommandListClose(list));
  CHECK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
}

void runClosed(ze_command_list_handle_t immediate, ze_command_list_handle_t list) {
  CHECK(zeCommandListImmediateAppendCommandListsExp(immediate, 1, &list, NULL, 0, NULL));
}

// Signals a binary semaphore of the standard extension.
void signalSemaphore(ze_command_list_handle_t list, ze_external_semaphore_ext_handle_t semaphore) {
  ze_external_semaphore_signal_params_ext_t parameters = {.stype =
                                                              ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_EXT};
  CHECK(zeCommandListAppendSignalExternalSemaphoreExt(list, 1, &semaphore, &parameters, NULL, 0, NULL));
}

void finishList(ze_command_list_handle_t list) { CHECK(zeCommandListHostSynchronize(list, UINT64_MAX)); }
void signalEvent(ze_event_handle_t event) { CHECK(zeEventHostSignal(event)); }

void destroyContext(ze_context_handle_t context) { CHECK(zeContextDestroy(context)); }
void destroyList(ze_command_list_handle_t list) { CHECK(zeCommandListDestroy(list)); }
void destroyCommandQueue(ze_command_queue_handle_t queue) { CHECK(zeCommandQueueDestroy(queue)); }
void destroyEventPool(ze_event_pool_handle_t pool) { CHECK(zeEventPoolDestroy(pool)); }
void destroyEvent(ze_event_handle_t event) { CHECK(zeEventDestroy(event)); }
void destroyModule(ze_module_handle_t module) { CHECK(zeModuleDestroy(module)); }
void destroyKernel(ze_kernel_handle_t kernel) { CHECK(zeKernelDestroy(kernel)); }
void destroyImage(ze_image_handle_t image) { CHECK(zeImageDestroy(image)); }
void release(ze_context_handle_t context, void *memory) { CHECK(zeMemFree(context, memory)); }

int createCounter(void) { return eventfd(0, EFD_CLOEXEC); }
