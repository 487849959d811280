kernel void sameWidth(global uint4 *bits, global const int4 *in, global float *real) {
  bits[0] = convert_uint4(in[0]) >> 1;
  bits[1] = convert_uint4(convert_int4(bits[0] << 1) >> 1);
  real[1] = convert_float_rtz(real[0]);
}
