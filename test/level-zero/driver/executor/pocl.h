// Builds and runs kernels through OpenCL.
#pragma once
#include <CL/cl.h>

#include <map>
#include <memory>
#include <mutex>

#include "../protocol.h"

namespace executor {

/// Both requests throw a std::runtime_error, whose text goes back to the driver. They may run at the same time.
class Pocl {
 public:
  Pocl();

  void build(protocol::Message& request);

  /// `opened` is the memory that the previous launch on this socket could reach.
  void launch(protocol::Message& request, std::vector<protocol::Range>& opened);

 private:
  struct Program {
    std::shared_ptr<_cl_program> program;
    std::map<std::string, std::shared_ptr<_cl_kernel>> kernels;
  };

  std::shared_ptr<_cl_kernel> kernelOf(uint64_t program, const std::string& name);

  /// Gives the image or sampler that it made for the argument, which must outlive the launch.
  std::shared_ptr<void> setArgument(cl_kernel kernel, cl_uint index, protocol::ArgumentKind kind,
                                    const std::string& bytes);

  cl_device_id device;
  cl_context context;
  std::mutex programsLock;
  std::map<uint64_t, Program> programs;
};

}  // namespace executor
