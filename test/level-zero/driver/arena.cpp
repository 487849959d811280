#include "arena.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "failure.h"
#include "settings.h"

namespace driver {
namespace {

constexpr char garbage = '\xCD', poison = '\xDD';

/// Only this much of each end of a block is painted, so that a huge one costs no real memory.
constexpr uint64_t paintedSize = 4 * MiB;
constexpr uint64_t quarantineSize = 16 * MiB;

/// That of OpenCL's widest type.
constexpr uint64_t leastAlignment = 128;

/// Above V8's heaps and below position-independent programs, so free in both processes.
constexpr uint64_t lowestBase = 0x4000'0000'0000, highestBase = 0x5400'0000'0000;

uint64_t roundUp(uint64_t value, uint64_t step) {
  return (value + step - 1) / step * step;
}

}  // namespace

Arena::Arena() : descriptor(memfd_create("test driver", MFD_CLOEXEC)), base(lowestBase) {
  using protocol::arenaSize;
  if (ftruncate(descriptor, arenaSize) != 0) fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
  while (mmap(reinterpret_cast<void*>(base), arenaSize, PROT_NONE, MAP_SHARED | MAP_FIXED_NOREPLACE, descriptor, 0) ==
         MAP_FAILED) {
    base += arenaSize;
    if (base >= highestBase) fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
  }
  apertureBase = static_cast<char*>(mmap(nullptr, arenaSize, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0));
  if (apertureBase == MAP_FAILED) fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
}

Block Arena::allocate(Zone zone, uint64_t size, uint64_t alignment) {
  alignment = std::max(alignment, leastAlignment);
  if (size > protocol::zoneSize || alignment > GiB) fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
  const uint64_t span = roundUp(2 * alignment + size + leastAlignment, protocol::pageSize);
  const Range pages{findRoom(zone, span), span};
  const bool hostAccess = zone == Zone::host || zone == Zone::shared;
  if (hostAccess && mprotect(pages.pointer(), span, PROT_READ | PROT_WRITE) != 0)
    fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
  taken[pages.address] = span;

  const uint64_t address = roundUp(pages.address + 1, alignment) | alignment;  // An odd multiple.
  const uint64_t end = address + size;
  paint({address, size}, garbage);
  std::fill(aperture(pages.address), aperture(address), garbage);
  std::fill(aperture(end), aperture(pages.address + span), garbage);
  return {pages, {address, size}};
}

bool Arena::release(const Block& block) {
  const auto& [pages, contents] = block;
  const auto untouched = [&](uint64_t from, uint64_t to) {
    return std::string_view(aperture(from), to - from).find_first_not_of(garbage) == std::string_view::npos;
  };
  const bool intact = untouched(pages.address, contents.address) &&
                      untouched(contents.address + contents.size, pages.address + pages.size);
  mprotect(pages.pointer(), pages.size, PROT_NONE);
  paint(contents, poison);
  quarantine.push_back(pages);
  quarantined += pages.size;
  trimQuarantine();
  return intact;
}

uint64_t Arena::findRoom(Zone zone, uint64_t size) {
  const Range whole = rangeOf(zone);
  uint64_t& cursor = cursors.try_emplace(zone, whole.address).first->second;
  const uint64_t needed = size + protocol::pageSize;  // A page that nobody can reach follows each block.
  for (int pass = 0; pass < 2; pass++, cursor = whole.address) {
    for (auto next = taken.lower_bound(cursor); next != taken.end() && next->first < cursor + needed; ++next) {
      cursor = next->first + next->second + protocol::pageSize;
    }
    if (cursor + needed <= whole.address + whole.size) return std::exchange(cursor, cursor + needed);
  }
  fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
}

void Arena::paint(Range range, char byte) {
  const uint64_t size = std::min(range.size, paintedSize);
  memset(aperture(range.address), byte, size);
  memset(aperture(range.address + range.size - size), byte, size);
}

void Arena::trimQuarantine() {
  while (quarantined > quarantineSize) {
    const Range oldest = quarantine.front();
    fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, oldest.address - base, oldest.size);
    taken.erase(oldest.address);
    quarantined -= oldest.size;
    quarantine.pop_front();
  }
}

Arena& arena() {
  static auto& instance = *new Arena;
  return instance;
}

}  // namespace driver
