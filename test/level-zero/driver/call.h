// What surrounds every API call: the lock, the log, injected faults and the report of misuse.
#pragma once
#include <functional>
#include <vector>

#include "failure.h"
#include "settings.h"

namespace driver {

ze_result_t dispatch(const char* name, std::vector<uint64_t> arguments, const std::function<ze_result_t()>& body);

/// Adds to the log of the current call something that its arguments only point to.
void note(const char* key, uint64_t value);
void note(const char* key, const std::string& value);

/// Marks a call in which Intel's driver would hold the thread until pending work is over.
inline void noteBlocking() {
  note("blocks", 1);
}

std::string callLogAsJson();
void clearCallLog();
void setFaults(const std::vector<Fault>& faults);

template <typename T>
uint64_t asLogged(T argument) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<uintptr_t>(argument);
  } else if constexpr (std::is_class_v<T>) {
    return 0;
  } else {
    return argument;
  }
}

template <auto function>
struct EntryPoint;

/// `call` is what the outside world gets in place of `function`.
template <typename... Arguments, ze_result_t (*function)(Arguments...)>
struct EntryPoint<function> {
  static inline const char* name;

  static ze_result_t call(Arguments... arguments) {
    return dispatch(name, {asLogged(arguments)...}, [&] { return function(arguments...); });
  }

  /// Null if the test has removed the function.
  static decltype(function) named(const char* apiName) {
    name = apiName;
    return settings().without.contains(name) ? nullptr : call;
  }
};

#define ENTRY_POINT(function) ::driver::EntryPoint<function>::named(#function)

}  // namespace driver
