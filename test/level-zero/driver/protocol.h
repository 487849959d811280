// What the driver and its executor process agree on: the layout of their shared memory, and their messages.
#pragma once
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

namespace protocol {

constexpr uint64_t pageSize = 4096;

/// All memory that kernels can reach is one sparse file, mapped at the same address in both processes.
enum class Zone { host, device, shared, globals };
constexpr uint64_t zoneSize = uint64_t{256} << 30;
constexpr uint64_t arenaSize = 4 * zoneSize;

constexpr uint64_t offsetOf(Zone zone) {
  return static_cast<uint64_t>(zone) * zoneSize;
}

/// The executor's descriptors. Builds have a socket of their own, so that they go on while a kernel runs.
constexpr int arenaDescriptor = 3, buildDescriptor = 4, launchDescriptor = 5;

struct Range {
  uint64_t address, size;
  bool operator==(const Range&) const = default;
  void* pointer() const { return reinterpret_cast<void*>(address); }
};

struct Grid {
  std::array<size_t, 3> offset, global, local;
};

/// A value's bytes are itself; a pointer's and a local size's are a uint64_t; the other two follow.
enum class ArgumentKind { value, pointer, local, image, sampler };

/// The enumerations here are OpenCL's.
struct ImageArgument {
  uint64_t address;
  uint32_t type, channelOrder, channelType;
  std::array<uint32_t, 3> size;
};

struct SamplerArgument {
  uint32_t normalized, addressing, filter;
};

/// build:  program id, ids of programs to release, SPIR-V
/// launch: program id, kernel name, Grid, reachable Ranges, then for each argument its kind and bytes
/// The reply to either is a text: what went wrong, or nothing.
enum class Request { build, launch };

template <typename T>
std::string bytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename T>
T fromBytes(const std::string& bytes) {
  T value;
  memcpy(&value, bytes.data(), sizeof value);
  return value;
}

class Message {
 public:
  template <typename T>
  Message& put(const T& value) {
    bytes += bytesOf(value);
    return *this;
  }

  Message& putList(const auto& list) {
    put(list.size());
    bytes.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof list[0]);
    return *this;
  }

  template <typename T>
  T take() {
    T value;
    takeInto(&value, sizeof value);
    return value;
  }

  template <typename List>
  List takeList() {
    List list;
    list.resize(take<size_t>());
    takeInto(list.data(), list.size() * sizeof list[0]);
    return list;
  }

  bool atEnd() const { return position == bytes.size(); }

  /// Both are false when the other process has gone.
  bool send(int socket) const {
    std::string framed = Message().putList(bytes).bytes;
    return transfer(::send, socket, framed.data(), framed.size());
  }

  bool receive(int socket) {
    size_t size;
    if (!transfer(::recv, socket, reinterpret_cast<char*>(&size), sizeof size)) return false;
    bytes.resize(size);
    position = 0;
    return transfer(::recv, socket, bytes.data(), size);
  }

 private:
  void takeInto(void* to, size_t size) { position += bytes.copy(static_cast<char*>(to), size, position); }

  static bool transfer(auto operation, int socket, char* data, size_t size) {
    for (size_t done = 0; done < size;) {
      const ssize_t moved = operation(socket, data + done, size - done, MSG_NOSIGNAL);
      if (moved < 0 && errno == EINTR) continue;
      if (moved <= 0) return false;
      done += moved;
    }
    return true;
  }

  std::string bytes;
  size_t position = 0;
};

}  // namespace protocol
