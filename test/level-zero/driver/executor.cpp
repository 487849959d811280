#include "executor.h"

#include <sys/mman.h>

#include <csignal>

#include "arena.h"
#include "lock.h"

namespace driver {
namespace {

/// Connects the channel, and gives the other end.
Descriptor connect(Executor::Channel& channel) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
  channel.socket = Descriptor(ends[0]);
  return Descriptor(ends[1]);
}

}  // namespace

Executor::Executor() : output(memfd_create("printf", MFD_CLOEXEC)) {
  const Descriptor buildEnd = connect(builds), launchEnd = connect(launches);
  // Node marks its standard streams close-on-exec, and faults are reported on one.
  process = startProcess({settings().folder + "/executor", text(arena().base)},
                         {{STDOUT_FILENO, output},
                          {STDERR_FILENO, STDERR_FILENO},
                          {protocol::arenaDescriptor, arena().descriptor},
                          {protocol::buildDescriptor, buildEnd},
                          {protocol::launchDescriptor, launchEnd}});
}

Executor::~Executor() {
  kill();
  waitForProcess(process);
  writeOutput();
}

void Executor::writeOutput() {
  char buffer[4096];
  for (ssize_t count; (count = pread(output, buffer, sizeof buffer, written)) > 0;) {
    count = write(STDOUT_FILENO, buffer, count);
    if (count < 0 && errno != EAGAIN && errno != EINTR) return;
    written += std::max<ssize_t>(count, 0);
  }
}

void Executor::kill() {
  ::kill(process, SIGKILL);
}

std::optional<std::string> Executor::Channel::ask(const protocol::Message& request) {
  const Unlocked unlocked;
  const std::lock_guard lock(busy);
  protocol::Message reply;
  if (!request.send(socket) || !reply.receive(socket)) return {};
  return reply.takeList<std::string>();
}

Program::Program(Context& context, const std::string& spirv) {
  if (!context.executor) context.executor = std::make_shared<Executor>();
  executor = context.executor;
  id = executor->programCount++;
  protocol::Message request;
  request.put(protocol::Request::build).put(id).putList(std::exchange(executor->unusedPrograms, {})).putList(spirv);
  const auto error = executor->builds.ask(request);
  failIfLost(context);
  if (!error) context.executor = nullptr;  // Later modules get a new process.
  if (error != "") throw BuildError{error.value_or("PoCL crashed while it built the module")};
}

protocol::Message Program::launchRequest(const std::string& kernel, const protocol::Grid& grid,
                                         const std::vector<protocol::Range>& reachable) const {
  return protocol::Message().put(protocol::Request::launch).put(id).putList(kernel).put(grid).putList(reachable);
}

void Program::runOnce(const std::string& kernel) const {
  run(executor->builds, launchRequest(kernel, {{}, {1, 1, 1}, {1, 1, 1}}, {}));
}

void Program::run(Executor::Channel& channel, const protocol::Message& request) const {
  const auto error = channel.ask(request);
  if (error == "") return;
  if (error) report("fault", *error);
  fail(ZE_RESULT_ERROR_DEVICE_LOST);
}

}  // namespace driver
