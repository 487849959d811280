// API functions fail by throwing; call.cpp turns that into a result.
#pragma once
#include <ze_api.h>

#include <sstream>
#include <string>

namespace driver {

struct Failure {
  ze_result_t result;
  std::string misuse;  // What the caller did wrong. Empty for a failure that a correct program can meet.
};

std::string text(const auto&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

[[noreturn]] inline void fail(ze_result_t result) {
  throw Failure{result, {}};
}

[[noreturn]] void misuse(ze_result_t result, const auto&... message) {
  throw Failure{result, text(message...)};
}

void expect(bool condition, ze_result_t result, const auto&... message) {
  if (!condition) misuse(result, message...);
}

/// The result of a misuse for which the specification names none.
constexpr ze_result_t invalid = ZE_RESULT_ERROR_INVALID_ARGUMENT;

template <typename T>
T& required(T* pointer) {
  expect(pointer, ZE_RESULT_ERROR_INVALID_NULL_POINTER, "a required pointer is null");
  return *pointer;
}

/// Prints "[test driver N] topic: message" on stderr, where the bed looks for it.
void report(const char* topic, const std::string& message);

}  // namespace driver
