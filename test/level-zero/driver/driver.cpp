#include "driver.h"

#include "call.h"
#include "intel_extensions.h"

using namespace driver;

namespace {

bool initialized = false;

/// The one driver, if it has a device of a wanted kind. A driver with no devices counts as a GPU driver.
std::vector<Ref<Driver>> driversFor(bool gpus, bool others) {
  static const auto& instance = *new Ref<Driver>(makePermanent<Driver>());
  const auto& cards = settings().cards;
  const bool wanted = std::ranges::any_of(cards, [&](const Card& card) { return card.gpu ? gpus : others; });
  if (wanted || (cards.empty() && gpus)) return {instance};
  return {};
}

}  // namespace

ze_result_t zeInit(ze_init_flags_t flags) {
  expectFlags(flags, ZE_INIT_FLAG_GPU_ONLY | ZE_INIT_FLAG_VPU_ONLY);
  if (driversFor(flags != ZE_INIT_FLAG_VPU_ONLY, flags != ZE_INIT_FLAG_GPU_ONLY).empty()) {
    fail(ZE_RESULT_ERROR_UNINITIALIZED);
  }
  initialized = true;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeInitDrivers(uint32_t* count, ze_driver_handle_t* handles, ze_init_driver_type_desc_t* descriptor) {
  const auto flags = checked(descriptor, ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC).flags;
  expect(flags != 0, ZE_RESULT_ERROR_INVALID_ENUMERATION, "no driver type is asked for");
  initialized = true;
  const auto drivers = driversFor(flags & ZE_INIT_DRIVER_TYPE_FLAG_GPU, flags & ZE_INIT_DRIVER_TYPE_FLAG_NPU);
  return enumerateHandles(drivers, count, handles);
}

ze_result_t zeDriverGet(uint32_t* count, ze_driver_handle_t* handles) {
  if (!initialized) fail(ZE_RESULT_ERROR_UNINITIALIZED);
  return enumerateHandles(driversFor(true, true), count, handles);
}

ze_result_t zeDriverGetApiVersion(ze_driver_handle_t handle, ze_api_version_t* version) {
  find<Driver>(handle);
  required(version) = static_cast<ze_api_version_t>(settings().apiVersion);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetProperties(ze_driver_handle_t handle, ze_driver_properties_t* out) {
  find<Driver>(handle);
  auto& properties =
      cleared(out, ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES, {ZE_STRUCTURE_TYPE_DRIVER_DDI_HANDLES_EXT_PROPERTIES});
  properties.uuid = {{'t', 'e', 's', 't', static_cast<uint8_t>(settings().copy)}};
  properties.driverVersion = settings().driverVersion;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetExtensionProperties(ze_driver_handle_t handle, uint32_t* count,
                                           ze_driver_extension_properties_t* out) {
  find<Driver>(handle);
  return enumerate(settings().extensions, count, out, [](const auto& extension, auto& properties) {
    setName(properties.name, extension.first);
    properties.version = extension.second;
  });
}

ze_result_t zeDriverGetExtensionFunctionAddress(ze_driver_handle_t handle, const char* name, void** address) {
  find<Driver>(handle);
  note("function", &required(name));
  required(address) = extensionFunction(name);
  return *address ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

ze_result_t zeIntelGetDriverVersionString(ze_driver_handle_t handle, char* buffer, size_t* size) {
  find<Driver>(handle);
  return copyOut(settings().versionString, size, buffer);
}
