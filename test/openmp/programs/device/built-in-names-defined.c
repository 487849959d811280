#pragma omp declare target
float step(float a, float b) { return a * b + 1; }
int mix(int a, int b, int c) { return a + b * c; }
float clamp(float a, float b, float c) { return a + b + c; }
int length(const char *text) {
  int count = 0;
  while (text[count]) count++;
  return count;
}
void normalize(float *pair) { pair[0] /= pair[0] + pair[1]; }
#ifdef __cplusplus
double step(double a, double b) { return a - b; }
#endif
#ifdef WITH_DOT
float dot(float a, float b) { return a + b; }
#endif
#pragma omp end declare target
