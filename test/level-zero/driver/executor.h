// Kernels run in a child process, in which PoCL lives. So a kernel sees only the memory that it was given, a wild one
// loses the device instead of killing Node, and an endless one can be stopped. executor/ holds the other side.
#pragma once
#include <mutex>
#include <optional>

#include "context.h"
#include "process.h"
#include "protocol.h"

namespace driver {

class Executor {
 public:
  Executor();
  ~Executor();

  struct Channel {
    std::mutex busy;
    Descriptor socket;

    /// Waits without the lock. Gives the reply's text, or nothing if the process has died.
    std::optional<std::string> ask(const protocol::Message& request);
  };

  void kill();

  /// Passes on what kernels have printed since the last time.
  void writeOutput();

  Channel builds, launches;
  uint64_t programCount = 0;
  std::vector<uint64_t> unusedPrograms;  // Released with the next build.

 private:
  pid_t process;
  Descriptor output;
  off_t written = 0;
};

/// Thrown for whatever a build log should tell.
struct BuildError {
  std::string log;
};

/// A module as PoCL has built it.
class Program {
 public:
  /// Throws a BuildError.
  Program(Context& context, const std::string& spirv);
  Program(const Program&) = delete;
  ~Program() { executor->unusedPrograms.push_back(id); }

  /// The start of a launch request, to which the arguments are then added.
  protocol::Message launchRequest(const std::string& kernel, const protocol::Grid& grid,
                                  const std::vector<protocol::Range>& reachable) const;

  /// Both fail with DEVICE_LOST if the kernel cannot run or faults. The second does not wait behind other kernels.
  void launch(const protocol::Message& request) const { run(executor->launches, request); }
  void runOnce(const std::string& kernel) const;

 private:
  void run(Executor::Channel& channel, const protocol::Message& request) const;

  Ref<Executor> executor;
  uint64_t id;
};

}  // namespace driver
