#pragma once
#include "context.h"

namespace driver {

struct EventPool : Object {
  static constexpr char noun[] = "event pool";

  ze_event_pool_flags_t flags;
  ze_event_pool_counter_based_exp_flags_t counterBased = 0;  // The kinds of list that may signal; 0 if ordinary.
  std::vector<bool> slotsTaken;
};

/// What a command waits for. An ordinary event keeps one for life; a counter-based event gets a new one at each use.
struct Signal {
  bool raised = false;
  unsigned pendingRaisers = 0;
  ze_kernel_timestamp_data_t time{};
};

struct Event : Object {
  static constexpr char noun[] = "event";

  Ref<EventPool> pool;
  uint32_t index;
  bool isConverted = false;  // Intel's driver has made it counter-based, unasked.
  bool flushesOnWait = false;
  Ref<Signal> signal = std::make_shared<Signal>();

  void expectOrdinary() const {
    expect(!pool->counterBased, invalid, "a counter-based event cannot be reset, or signalled by the host");
  }
};

}  // namespace driver
