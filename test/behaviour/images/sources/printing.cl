kernel void printing(int n, float x) {
  printf("plain 100%%\n");
  printf("%d %5u %#x %c %ld\n", -n, n, 255, 'A' + n, (long)n << 40);
  printf("%.2f %v4hld %.1v2hlf\n", x, (int4)(1, 2, 3, n), (float2)(x, -x));
  printf("[%s] [%-5s] [%.2s] %s\n", "50%", "ab", "xyz", n > 2 ? "many" : "few");
}
