// The address space of all unified memory. The application can touch only live host and shared blocks there; the
// driver reaches everything through a second mapping, the aperture.
#pragma once
#include <deque>
#include <map>

#include "protocol.h"

namespace driver {

using protocol::Range;
using protocol::Zone;

struct Block {
  Range pages;  // Whole pages, with a margin on each side of the contents.
  Range contents;
};

class Arena {
 public:
  Arena();

  /// The block holds garbage, and is aligned no better than is asked for.
  Block allocate(Zone zone, uint64_t size, uint64_t alignment);

  /// Poisons the block. False if something wrote into its margins.
  bool release(const Block& block);

  bool contains(uint64_t address) const { return address - base < protocol::arenaSize; }
  Range rangeOf(Zone zone) const { return {base + protocol::offsetOf(zone), protocol::zoneSize}; }
  char* aperture(uint64_t address) const { return apertureBase + (address - base); }

  int descriptor;
  uint64_t base;

 private:
  uint64_t findRoom(Zone zone, uint64_t size);
  void paint(Range range, char byte);
  void trimQuarantine();

  char* apertureBase;
  std::map<uint64_t, uint64_t> taken;  // The size at each address.
  std::map<Zone, uint64_t> cursors;    // Addresses come round again only when a zone's end is reached.
  std::deque<Range> quarantine;        // Freed pages that still hold their poison.
  uint64_t quarantined = 0;
};

Arena& arena();

}  // namespace driver
