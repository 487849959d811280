// Other programs, and the file descriptors through which the driver talks to them.
#pragma once
#include <unistd.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

namespace driver {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number(number) {}
  Descriptor(Descriptor&& other) : number(std::exchange(other.number, -1)) {}
  Descriptor& operator=(Descriptor&& other) {
    std::swap(number, other.number);
    return *this;
  }
  ~Descriptor() {
    if (number >= 0) close(number);
  }

  operator int() const { return number; }

 private:
  int number;
};

/// Starts a program. `descriptors` maps each of the child's to one of ours.
pid_t startProcess(const std::vector<std::string>& command, const std::map<int, int>& descriptors);

/// True if it exited with status 0.
bool waitForProcess(pid_t process);

struct ToolResult {
  bool succeeded;
  std::string output, messages;
};

/// Runs a program without the lock. Each input is a file, whose path is added to the command.
ToolResult runTool(std::vector<std::string> command, const std::vector<std::string>& inputs);

}  // namespace driver
