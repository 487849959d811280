#pragma once
#include "object.h"
#include "settings.h"

namespace driver {

/// A card, or one of its tiles.
struct Device : Object {
  static constexpr char noun[] = "device";

  Device(size_t cardIndex, Ref<Device> root, uint32_t tileIndex)
      : card(settings().cards[cardIndex]), cardIndex(cardIndex), root(root), tileIndex(tileIndex) {}

  const Card& card;
  size_t cardIndex;
  Ref<Device> root;  // The card of a tile; null for a card.
  uint32_t tileIndex;
  std::vector<Ref<Device>> tiles;
  uint64_t allocated = 0;  // Bytes allocated with this very handle.

  uint64_t totalMemory() const { return root ? card.memory / card.tiles : card.memory; }
  uint64_t freeMemory() const;
  ze_device_uuid_t uuid() const;

  /// Whether `other` is this device or one of its tiles.
  bool contains(const Device& other) const { return this == &other || other.root.get() == this; }
  bool canAccess(const Device& other) const { return cardIndex == other.cardIndex || settings().peerAccess; }

  /// The device's timer, cut to its valid bits.
  uint64_t ticks(uint32_t validBits) const;

  /// Checks the ordinal.
  const QueueGroup& queueGroup(uint32_t ordinal) const;
};

const std::vector<Ref<Device>>& allCards();

}  // namespace driver
