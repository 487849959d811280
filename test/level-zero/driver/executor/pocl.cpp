#include "pocl.h"

#include <sys/mman.h>

#include <stdexcept>

using namespace protocol;

namespace executor {
namespace {

void check(cl_int status, const char* call) {
  if (status != CL_SUCCESS) throw std::runtime_error(std::string(call) + " gave " + std::to_string(status));
}

/// Calls an OpenCL function whose last parameter receives the status.
#define CREATE(function, ...)                         \
  [&] {                                               \
    cl_int status;                                    \
    const auto made = function(__VA_ARGS__, &status); \
    check(status, #function);                         \
    return made;                                      \
  }()

#define CALL(function, ...) check(function(__VA_ARGS__), #function)

template <typename T>
std::shared_ptr<T> owned(T* object, cl_int (*release)(T*)) {
  return {object, release};
}

void protect(const std::vector<Range>& ranges, int protection) {
  for (const Range& range : ranges) mprotect(range.pointer(), range.size, protection);
}

/// A Level Zero launch always has three axes. For get_work_dim, those at the end that are unused do not count.
cl_uint dimensionsOf(const Grid& grid) {
  cl_uint count = 3;
  while (count > 1 && grid.global[count - 1] == 1 && grid.offset[count - 1] == 0) count--;
  return count;
}

}  // namespace

Pocl::Pocl() {
  cl_platform_id platform;
  CALL(clGetPlatformIDs, 1, &platform, nullptr);
  CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr);
  context = CREATE(clCreateContext, nullptr, 1, &device, nullptr, nullptr);
}

void Pocl::build(Message& request) {
  const auto id = request.take<uint64_t>();
  for (const uint64_t unused : request.takeList<std::vector<uint64_t>>()) {
    const std::lock_guard lock(programsLock);
    programs.erase(unused);
  }
  const auto spirv = request.takeList<std::string>();
  const auto program = owned(CREATE(clCreateProgramWithIL, context, spirv.data(), spirv.size()), clReleaseProgram);
  if (clBuildProgram(program.get(), 1, &device, "", nullptr, nullptr) != CL_SUCCESS) {
    size_t size;
    CALL(clGetProgramBuildInfo, program.get(), device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
    std::string log(size, '\0');
    CALL(clGetProgramBuildInfo, program.get(), device, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
    throw std::runtime_error("PoCL could not build the module: " + log);
  }
  const std::lock_guard lock(programsLock);
  programs[id].program = program;
}

std::shared_ptr<_cl_kernel> Pocl::kernelOf(uint64_t id, const std::string& name) {
  const std::lock_guard lock(programsLock);
  Program& program = programs.at(id);
  auto& kernel = program.kernels[name];
  if (!kernel) kernel = owned(CREATE(clCreateKernel, program.program.get(), name.c_str()), clReleaseKernel);
  return kernel;
}

std::shared_ptr<void> Pocl::setArgument(cl_kernel kernel, cl_uint index, ArgumentKind kind, const std::string& bytes) {
  const auto pass = [&](auto object) {
    const auto handle = object.get();
    CALL(clSetKernelArg, kernel, index, sizeof handle, &handle);
    return object;
  };
  switch (kind) {
    case ArgumentKind::value:
      CALL(clSetKernelArg, kernel, index, bytes.size(), bytes.data());
      break;
    case ArgumentKind::pointer:
      CALL(clSetKernelArgSVMPointer, kernel, index, fromBytes<void*>(bytes));
      break;
    case ArgumentKind::local:
      CALL(clSetKernelArg, kernel, index, fromBytes<size_t>(bytes), nullptr);
      break;
    case ArgumentKind::image: {
      const auto image = fromBytes<ImageArgument>(bytes);
      const cl_image_format format{image.channelOrder, image.channelType};
      const cl_image_desc shape{image.type, image.size[0], image.size[1], image.size[2], 0, 0, 0, 0, 0, {}};
      auto* pixels = reinterpret_cast<void*>(image.address);
      return pass(
          owned(CREATE(clCreateImage, context, CL_MEM_USE_HOST_PTR, &format, &shape, pixels), clReleaseMemObject));
    }
    case ArgumentKind::sampler: {
      const auto sampler = fromBytes<SamplerArgument>(bytes);
      const cl_sampler_properties properties[] = {CL_SAMPLER_NORMALIZED_COORDS,
                                                  sampler.normalized,
                                                  CL_SAMPLER_ADDRESSING_MODE,
                                                  sampler.addressing,
                                                  CL_SAMPLER_FILTER_MODE,
                                                  sampler.filter,
                                                  0};
      return pass(owned(CREATE(clCreateSamplerWithProperties, context, properties), clReleaseSampler));
    }
  }
  return nullptr;
}

void Pocl::launch(Message& request, std::vector<Range>& opened) {
  const auto program = request.take<uint64_t>();
  const auto name = request.takeList<std::string>();
  // PoCL 7.1 builds a kernel at its first launch. Its usual method gets the loops of barriers in OpenMP's regions
  // wrong.
  setenv("POCL_WORK_GROUP_METHOD", name.rfind("__omp_offloading_", 0) == 0 ? "cbs" : "loopvec", true);
  const auto kernel = kernelOf(program, name);
  const auto grid = request.take<Grid>();
  if (const auto reachable = request.takeList<std::vector<Range>>(); reachable != opened) {
    protect(opened, PROT_NONE);
    protect(opened = reachable, PROT_READ | PROT_WRITE);
  }
  std::vector<std::shared_ptr<void>> arguments;
  while (!request.atEnd()) {
    const auto kind = request.take<ArgumentKind>();
    arguments.push_back(setArgument(kernel.get(), arguments.size(), kind, request.takeList<std::string>()));
  }
  thread_local const cl_command_queue queue = CREATE(clCreateCommandQueueWithProperties, context, device, nullptr);
  CALL(clEnqueueNDRangeKernel, queue, kernel.get(), dimensionsOf(grid), grid.offset.data(), grid.global.data(),
       grid.local.data(), 0, nullptr, nullptr);
  CALL(clFinish, queue);
}

}  // namespace executor
