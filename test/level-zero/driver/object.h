// Everything that has a handle. A handle is a number that is never given twice, so a stale one is always recognised.
#pragma once
#include <map>
#include <memory>
#include <vector>

#include "structure.h"

namespace driver {

template <typename T>
using Ref = std::shared_ptr<T>;

struct Context;
struct Device;

/// Memory stays valid while anything refers to it; `alive` says whether the application may still use the object.
struct Object {
  virtual ~Object() = default;

  const char* kind = nullptr;
  uintptr_t handle = 0;
  bool alive = true;
  bool permanent = false;            // Drivers and devices are never destroyed.
  Ref<Context> context;              // Null for what belongs to none, and for a context itself.
  Ref<Object> parent;                // Must be destroyed after this object.
  std::vector<Ref<Device>> madeFor;  // If there are any, only these and their sub-devices may use it.
  unsigned children = 0;             // Live objects whose parent this is.
  unsigned pendingUses = 0;          // Unfinished commands that use it.
};

void add(const Ref<Object>& object, const char* kind);
Ref<Object> lookUp(const void* handle, const char* kind);

/// Later objects have greater handles.
uintptr_t newestHandle();

/// Checks that nothing needs the object any more, and ends its life.
void destroy(Object& object);

/// Fails with DEVICE_LOST if the object's context is lost.
void failIfLost(const Object& object);

void expectAlive(const Object& object);
void expectSameContext(const Object& object, const Object& user);

std::vector<Ref<Object>> liveObjects();
std::map<std::string, size_t> countLiveObjects();

/// Gives an object its handle. One that has a context and no parent becomes a child of the context.
template <typename T, typename Handle>
ze_result_t publish(const Ref<T>& object, Handle* handle) {
  required(handle);
  add(object, T::noun);
  *handle = reinterpret_cast<Handle>(object->handle);
  return ZE_RESULT_SUCCESS;
}

template <typename T>
Ref<T> makePermanent(auto&&... arguments) {
  auto object = std::make_shared<T>(arguments...);
  object->permanent = true;
  add(object, T::noun);
  return object;
}

template <typename T>
Ref<T> findEvenIfLost(const void* handle) {
  return std::static_pointer_cast<T>(lookUp(handle, T::noun));
}

template <typename T>
Ref<T> find(const void* handle) {
  auto object = findEvenIfLost<T>(handle);
  failIfLost(*object);
  return object;
}

template <typename T>
std::vector<Ref<T>> findAll(uint32_t count, const auto* handles) {
  std::vector<Ref<T>> objects;
  for (uint32_t i = 0; i < count; i++) objects.push_back(find<T>((&required(handles))[i]));
  return objects;
}

template <typename T>
ze_result_t destroyHandle(const void* handle) {
  destroy(*findEvenIfLost<T>(handle));
  return ZE_RESULT_SUCCESS;
}

template <typename Handle>
ze_result_t giveHandle(const Ref<Object>& object, Handle* handle) {
  required(handle) = reinterpret_cast<Handle>(object ? object->handle : 0);
  return ZE_RESULT_SUCCESS;
}

template <typename Handle>
ze_result_t enumerateHandles(const auto& objects, uint32_t* count, Handle* handles) {
  return enumerate(objects, count, handles, [](const auto& object, Handle& handle) { giveHandle(object, &handle); });
}

}  // namespace driver
