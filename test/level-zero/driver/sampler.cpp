#include "sampler.h"

#include <CL/cl.h>

#include "context.h"

using namespace driver;

ze_result_t zeSamplerCreate(ze_context_handle_t context, ze_device_handle_t device, const ze_sampler_desc_t* descriptor,
                            ze_sampler_handle_t* handle) {
  // In Level Zero's order. Its CLAMP is to the edge, where OpenCL's is to the border.
  constexpr uint32_t addressing[] = {CL_ADDRESS_NONE, CL_ADDRESS_REPEAT, CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP,
                                     CL_ADDRESS_MIRRORED_REPEAT};
  constexpr uint32_t filters[] = {CL_FILTER_NEAREST, CL_FILTER_LINEAR};
  const auto sampler = makeIn<Sampler>(find<Context>(context));
  sampler->madeFor = {sampler->context->findDevice(device)};
  if (!sampler->madeFor[0]->card.images) fail(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
  checked(descriptor, ZE_STRUCTURE_TYPE_SAMPLER_DESC);
  expect(descriptor->addressMode < std::size(addressing) && descriptor->filterMode < std::size(filters),
         ZE_RESULT_ERROR_INVALID_ENUMERATION, "the address or filter mode is unknown");
  sampler->asArgument = {descriptor->isNormalized != 0, addressing[descriptor->addressMode],
                         filters[descriptor->filterMode]};
  return publish(sampler, handle);
}

ze_result_t zeSamplerDestroy(ze_sampler_handle_t handle) {
  return destroyHandle<Sampler>(handle);
}
