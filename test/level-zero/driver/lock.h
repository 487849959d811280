// One lock guards all of the driver's state. API calls and the engine hold it, except inside `Unlocked` and waits.
//
// Global state here and elsewhere is made with `new` and never destroyed: the engine may still run during exit.
#pragma once
#include <condition_variable>
#include <mutex>

namespace driver {

inline auto& driverLock = *new std::mutex;

/// Notified after any change that the engine or a waiting caller could be waiting for.
inline auto& changed = *new std::condition_variable_any;

/// Gives up the lock for slow work.
struct Unlocked {
  Unlocked() { driverLock.unlock(); }
  Unlocked(const Unlocked&) = delete;
  ~Unlocked() { driverLock.lock(); }
};

}  // namespace driver
