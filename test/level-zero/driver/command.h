#pragma once
#include <optional>

#include "event.h"
#include "launch.h"

namespace driver {

/// One entry of a command list. It has no order with its neighbours but what its events and two flags give.
struct Command {
  bool afterEarlier = false;  // It starts when all before it in its stream have finished.
  bool beforeLater = false;   // Nothing after it in its stream starts until it has finished.
  std::vector<Ref<Event>> waits = {};
  Ref<Event> signal = {};
  std::vector<Ref<Object>> uses = {};  // Besides its events and what its launch uses.
  std::function<bool()> gate = {};     // A further condition for starting, which is polled.
  std::function<void()> action = {};   // Runs on the engine's thread, with the lock held.
  std::optional<Launch> launch = {};

  /// All that must live until it has finished.
  std::vector<Ref<Object>> objects() const {
    auto all = launch ? launch->objects() : std::vector<Ref<Object>>{};
    all.insert(all.end(), uses.begin(), uses.end());
    all.insert(all.end(), waits.begin(), waits.end());
    if (signal) all.push_back(signal);
    return all;
  }
};

}  // namespace driver
