kernel void conversions(global int *out, global const float *reals, global const int *integers) {
  int i = get_global_id(0), n = integers[i];
  float x = reals[i];
  global int *row = out + 8 * i;
  row[0] = convert_int_sat_rte(x);
  row[1] = convert_char_sat_rtp(x);
  row[2] = convert_ushort_sat_rtn(x);
  row[3] = convert_uchar_sat(n);
  row[4] = convert_short_sat((uint)n);
  row[5] = as_int(convert_float_rtz(n));
  row[6] = max((uint)n, 7u);
  row[7] = clamp((int2)(n, 0), -5, 5).x;
}

kernel void relations(global int *out, global const float2 *pairs) {
  int i = get_global_id(0);
  float2 pair = pairs[i];
  float a = pair.x, b = pair.y;
  int tests[] = {a < b, !(a >= b), a != b, islessgreater(a, b), isunordered(a, b), isnormal(a), isinf(a), signbit(b),
                 isnan(pair).y == -1, any(isfinite(pair)), all(pair > 0)};
  out[i] = 0;
  for (int k = 0; k < 11; k++) out[i] |= tests[k] << k;
}

kernel void storedHalves(global half *out, global const half *in) {
  float2 pair = vload_half2(get_global_id(0), in);
  vstore_half_rtz(dot(pair, (float2)(1, 0x1p-12f)), get_global_id(0), out);
}
