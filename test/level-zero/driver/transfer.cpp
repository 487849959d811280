// Commands on memory. They read and write it when they run, not when they are appended.
#include <bit>

#include "call.h"
#include "command_list.h"
#include "lock.h"

using namespace driver;

namespace {

void fillWithPattern(char* to, size_t size, const std::string& pattern) {
  size_t done = pattern.copy(to, size);
  for (; done < size; done *= 2) memcpy(to + done, to, std::min(done, size - done));
}

/// Intel's driver makes such a copy itself, once the whole list has run.
bool isCopiedByCpu(const CommandList& list, const void* to, const void* from, size_t size) {
  if (!list.stream || !list.inOrder || list.hasHadBarrier || list.device->card.integrated) return false;
  const auto target = allocationOf(to, size), source = allocationOf(from, size);
  if (!target || !source) return false;
  if (source->zone == Zone::host) return target->zone == Zone::device && size <= 50 * KiB;
  return source->zone == Zone::device && target->zone == Zone::host && size <= 128;
}

/// Intel's driver keeps one set of advice for a whole allocation.
void recordAdvice(Allocation& allocation, ze_memory_advice_t advice) {
  if (advice == ZE_MEMORY_ADVICE_SET_READ_MOSTLY) allocation.readMostly = true;
  if (advice == ZE_MEMORY_ADVICE_CLEAR_READ_MOSTLY) allocation.readMostly = false;
  if (advice == ZE_MEMORY_ADVICE_SET_PREFERRED_LOCATION) allocation.prefersDevice = true;
  if (advice == ZE_MEMORY_ADVICE_CLEAR_PREFERRED_LOCATION) allocation.prefersDevice = false;
  expect(!allocation.readMostly || !allocation.prefersDevice, invalid,
         "an allocation that is read mostly and prefers the device no longer migrates to the host");
}

/// Prefetch and advice change nothing, but are checked like any command.
ze_result_t appendHint(ze_command_list_handle_t handle, const void* pointer, size_t size) {
  const auto list = find<CommandList>(handle);
  expect(allocationOf(pointer, size) != nullptr, invalid, pointer, " is not unified memory");
  Command command;
  list->useMemory(command, pointer, size);
  return append(list, command);
}

}  // namespace

ze_result_t zeCommandListAppendMemoryCopy(ze_command_list_handle_t handle, void* to, const void* from, size_t size,
                                          ze_event_handle_t signal, uint32_t waitCount, ze_event_handle_t* waits) {
  const auto list = find<CommandList>(handle);
  Command command;
  list->useMemory(command, to, size);
  list->useMemory(command, from, size);
  const size_t distance = std::abs(reinterpret_cast<intptr_t>(to) - reinterpret_cast<intptr_t>(from));
  expect(distance >= size, ZE_RESULT_ERROR_OVERLAPPING_REGIONS, "the source and the destination overlap");
  if (isCopiedByCpu(*list, to, from, size) && !list->stream->tasks.empty()) noteBlocking();
  command.action = [=] {
    char *target = accessible(to, size), *source = accessible(from, size);
    const Unlocked unlocked;
    memcpy(target, source, size);
  };
  return append(list, command, {signal, waitCount, waits});
}

ze_result_t zeCommandListAppendMemoryFill(ze_command_list_handle_t handle, void* to, const void* pattern,
                                          size_t patternSize, size_t size, ze_event_handle_t signal, uint32_t waitCount,
                                          ze_event_handle_t* waits) {
  const auto list = find<CommandList>(handle);
  const uint64_t longest = list->queueGroup().maxFillPattern;
  expect(std::has_single_bit(patternSize) && patternSize <= longest, ZE_RESULT_ERROR_INVALID_SIZE, "a pattern of ",
         patternSize, " bytes is not a power of two up to ", longest);
  expect(size % patternSize == 0 && reinterpret_cast<uintptr_t>(to) % patternSize == 0, ZE_RESULT_ERROR_INVALID_SIZE,
         "the size or the address is not a multiple of the pattern's ", patternSize, " bytes");
  expect(size <= UINT32_MAX, ZE_RESULT_ERROR_INVALID_SIZE, "a fill of ", size, " bytes may be cut to 32 bits");
  Command command;
  list->useMemory(command, to, size);
  command.action = [to, size, bytes = std::string(accessible(pattern, patternSize), patternSize)] {
    char* target = accessible(to, size);
    const Unlocked unlocked;
    fillWithPattern(target, size, bytes);
  };
  return append(list, command, {signal, waitCount, waits});
}

ze_result_t zeCommandListAppendWriteGlobalTimestamp(ze_command_list_handle_t handle, uint64_t* to,
                                                    ze_event_handle_t signal, uint32_t waitCount,
                                                    ze_event_handle_t* waits) {
  const auto list = find<CommandList>(handle);
  expect(reinterpret_cast<uintptr_t>(to) % sizeof *to == 0, invalid, "the destination is not aligned to 8 bytes");
  Command command;
  list->useMemory(command, to, sizeof *to);
  command.action = [to, device = list->device] {
    *reinterpret_cast<uint64_t*>(accessible(to, sizeof *to)) = device->ticks(device->card.timestampBits);
  };
  return append(list, command, {signal, waitCount, waits});
}

ze_result_t zeCommandListAppendMemoryPrefetch(ze_command_list_handle_t handle, const void* pointer, size_t size) {
  return appendHint(handle, pointer, size);
}

ze_result_t zeCommandListAppendMemAdvise(ze_command_list_handle_t handle, ze_device_handle_t device,
                                         const void* pointer, size_t size, ze_memory_advice_t advice) {
  find<Device>(device);
  const auto last =
      settings().hasApi(7) ? ZE_MEMORY_ADVICE_CLEAR_SYSTEM_MEMORY_PREFERRED_LOCATION : ZE_MEMORY_ADVICE_BIAS_UNCACHED;
  expect(advice <= last, ZE_RESULT_ERROR_INVALID_ENUMERATION, "there is no advice ", advice);
  if (const auto allocation = allocationOf(pointer, size)) recordAdvice(*allocation, advice);
  return appendHint(handle, pointer, size);
}
