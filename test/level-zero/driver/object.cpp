#include "object.h"

#include "context.h"
#include "lock.h"
#include "settings.h"

namespace driver {
namespace {

auto& objects = *new std::map<uintptr_t, Ref<Object>>;
uintptr_t handlesGiven = 0;
constexpr uintptr_t handleStep = 16;

/// Each copy of the driver has a range of its own, so one copy refuses the other's handles.
uintptr_t firstHandle() {
  return 0x7000'0000'0000 + settings().copy * 0x10'0000'0000;
}

[[gnu::destructor]] void reportLeaks() {
  const std::lock_guard lock(driverLock);
  for (const auto& [kind, count] : countLiveObjects()) report("leak", text(count, " x ", kind));
}

}  // namespace

void add(const Ref<Object>& object, const char* kind) {
  object->kind = kind;
  object->handle = firstHandle() + handleStep * handlesGiven++;
  if (!object->parent) object->parent = object->context;
  if (object->parent) object->parent->children++;
  objects[object->handle] = object;
}

uintptr_t newestHandle() {
  return firstHandle() + handleStep * (handlesGiven - 1);
}

Ref<Object> lookUp(const void* handle, const char* kind) {
  expect(handle, ZE_RESULT_ERROR_INVALID_NULL_HANDLE, "the ", kind, " handle is null");
  const auto number = reinterpret_cast<uintptr_t>(handle);
  const auto found = objects.find(number);
  if (found == objects.end()) {
    const bool wasOurs = (number - firstHandle()) / handleStep < handlesGiven;
    misuse(ZE_RESULT_ERROR_INVALID_NULL_HANDLE, "the ", kind, ' ', handle,
           wasOurs ? " was destroyed" : " is not a handle of this driver (is it untranslated?)");
  }
  expect(strcmp(found->second->kind, kind) == 0, invalid, "the ", kind, " handle is that of a ", found->second->kind);
  return found->second;
}

void destroy(Object& object) {
  constexpr auto inUse = ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE;
  expect(object.pendingUses == 0 || (object.context && object.context->lost), inUse, "pending work uses the ",
         object.kind);
  if (object.children > 0) {
    const auto child = std::ranges::find_if(objects, [&](auto& each) { return each.second->parent.get() == &object; });
    misuse(inUse, "the ", object.kind, " still has a live ", child->second->kind);
  }
  object.alive = false;
  if (object.parent) object.parent->children--;
  objects.erase(object.handle);
}

void failIfLost(const Object& object) {
  const auto* context = object.context ? object.context.get() : dynamic_cast<const Context*>(&object);
  if (context && context->lost) fail(ZE_RESULT_ERROR_DEVICE_LOST);
}

void expectAlive(const Object& object) {
  expect(object.alive, invalid, "the ", object.kind, " that a command uses was destroyed");
}

void expectSameContext(const Object& object, const Object& user) {
  expect(!object.context || object.context == user.context, invalid, "the ", object.kind,
         " belongs to another context");
}

std::vector<Ref<Object>> liveObjects() {
  std::vector<Ref<Object>> live;
  for (const auto& [handle, object] : objects) {
    if (!object->permanent) live.push_back(object);
  }
  return live;
}

std::map<std::string, size_t> countLiveObjects() {
  std::map<std::string, size_t> counts;
  for (const auto& object : liveObjects()) counts[object->kind]++;
  return counts;
}

}  // namespace driver
