// Pictures and samplers. Each work-item takes its coordinates from a list, so that a test can choose any.
#define AT get_global_id(0)

#define ACCESSES(N, PLACE)                                                                                        \
  kernel void sample##N(read_only image##N##d_t picture, sampler_t sampler, global float4* at, global float4* out) { \
    out[AT] = read_imagef(picture, sampler, at[AT].PLACE);                                                        \
  }                                                                                                               \
  kernel void read##N(read_only image##N##d_t picture, global int4* at, global float4* out) {                     \
    out[AT] = read_imagef(picture, at[AT].PLACE);                                                                 \
  }                                                                                                               \
  kernel void write##N(write_only image##N##d_t picture, global int4* at, global float4* texels) {                \
    write_imagef(picture, at[AT].PLACE, texels[AT]);                                                              \
  }

ACCESSES(1, x)
ACCESSES(2, xy)
ACCESSES(3, xyzw)

#define INTEGER_ACCESSES(NAME, TYPE, SUFFIX)                                                        \
  kernel void read_##NAME(read_only image2d_t picture, global int4* at, global TYPE* out) {         \
    out[AT] = read_image##SUFFIX(picture, at[AT].xy);                                               \
  }                                                                                                 \
  kernel void write_##NAME(write_only image2d_t picture, global int4* at, global TYPE* texels) {    \
    write_image##SUFFIX(picture, at[AT].xy, texels[AT]);                                            \
  }

INTEGER_ACCESSES(signed, int4, i)
INTEGER_ACCESSES(unsigned, uint4, ui)

kernel void sample_whole(read_only image2d_t picture, sampler_t sampler, global int4* at, global uint4* out) {
  out[AT] = read_imageui(picture, sampler, at[AT].xy);
}

constant sampler_t mirror = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR;

float4 look(read_only image2d_t picture, sampler_t sampler, float2 at) {
  return read_imagef(picture, sampler, at);
}

kernel void sample_constant(read_only image2d_t picture, global float4* at, global float4* mirrored,
                            global float4* bordered) {
  const sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
  mirrored[AT] = read_imagef(picture, mirror, at[AT].xy);
  bordered[AT] = look(picture, border, at[AT].xy);
}

kernel void twice(read_write image2d_t picture) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(picture, at, 2 * read_imagef(picture, at));
}

kernel void describe(read_only image1d_t line, read_only image2d_t plane, write_only image3d_t box, global int* out) {
  out[0] = get_image_width(line);
  out[1] = get_image_width(plane);
  out[2] = get_image_height(plane);
  out[3] = get_image_depth(box);
  vstore4(get_image_dim(box), 1, out);
  vstore2(get_image_dim(plane), 4, out);
  out[10] = get_image_channel_order(plane);
  out[11] = get_image_channel_data_type(plane);
}
