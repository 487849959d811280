/* Calls functions of built-in-names-defined.c, whose names OpenCL C has too. It is built as C and as C++. */
#include "expect.h"

#pragma omp declare target
float step(float a, float b);
int mix(int a, int b, int c);
float clamp(float a, float b, float c);
int length(const char *text);
void normalize(float *pair);
#ifdef __cplusplus
double step(double a, double b);
#endif
#ifdef WITH_DOT
float dot(float a, float b);
#endif
#pragma omp end declare target

int main(void) {
  float got[6], three = 3;
#pragma omp target map(from : got)
  {
    float pair[2] = {three, 1};
    normalize(pair);
    got[0] = step(three, 4.0f);
    got[1] = mix(three, 2, 5);
    got[2] = clamp(three, 1, 2);
    got[3] = length("seven");
    got[4] = 100 * pair[0];
#ifdef __cplusplus
    got[5] = step(3.0, 4.0);
#endif
#ifdef WITH_DOT
    got[0] = dot(three, three);
#endif
  }
  EXPECT(got[0], 13);
  EXPECT(got[1], 13);
  EXPECT(got[2], 6);
  EXPECT(got[3], 5);
  EXPECT(got[4], 75);
#ifdef __cplusplus
  EXPECT(got[5], -1);
#endif
  return finish();
}
