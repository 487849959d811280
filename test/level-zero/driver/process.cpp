#include "process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "failure.h"
#include "lock.h"

namespace driver {
namespace {

Descriptor makeFile(const std::string& contents = {}) {
  Descriptor file(memfd_create("tool", MFD_CLOEXEC));
  if (pwrite(file, contents.data(), contents.size(), 0) != std::ssize(contents))
    fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
  return file;
}

std::string contentsOf(const Descriptor& file) {
  std::string contents(lseek(file, 0, SEEK_END), '\0');
  if (pread(file, contents.data(), contents.size(), 0) != std::ssize(contents)) fail(ZE_RESULT_ERROR_UNKNOWN);
  return contents;
}

}  // namespace

pid_t startProcess(const std::vector<std::string>& command, const std::map<int, int>& descriptors) {
  std::vector<char*> arguments;
  for (const auto& each : command) arguments.push_back(const_cast<char*>(each.c_str()));
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // Ours are first copied above all of the child's, so that placing one cannot overwrite another.
  std::vector<Descriptor> copies;
  for (const auto& [theirs, ours] : descriptors) {
    copies.emplace_back(fcntl(ours, F_DUPFD_CLOEXEC, descriptors.rbegin()->first + 1));
    posix_spawn_file_actions_adddup2(&actions, copies.back(), theirs);
  }
  pid_t process;
  const int error = posix_spawn(&process, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error) fail(ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE);
  return process;
}

bool waitForProcess(pid_t process) {
  int status = -1;
  TEMP_FAILURE_RETRY(waitpid(process, &status, 0));
  return status == 0;
}

ToolResult runTool(std::vector<std::string> command, const std::vector<std::string>& inputs) {
  const Unlocked unlocked;
  const Descriptor output = makeFile(), messages = makeFile();
  std::map<int, int> descriptors{{STDOUT_FILENO, output}, {STDERR_FILENO, messages}};
  std::vector<Descriptor> files;
  for (const auto& input : inputs) {
    const int number = descriptors.rbegin()->first + 1;
    descriptors[number] = files.emplace_back(makeFile(input));
    command.push_back(text("/proc/self/fd/", number));
  }
  const bool succeeded = waitForProcess(startProcess(command, descriptors));
  return {succeeded, contentsOf(output), contentsOf(messages)};
}

}  // namespace driver
