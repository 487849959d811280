/* Prints the median time of MPI_Allreduce on so many floats, in milliseconds. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 15 };

static int by_size(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, count = atoi(argv[1]);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  float *data = malloc(sizeof(float) * count);
  double times[ROUNDS];
  for (int at = 0; at < count; at++) data[at] = 1;
  for (int round = 0; round < ROUNDS; round++) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    times[round] = 1000 * (MPI_Wtime() - start);
  }
  qsort(times, ROUNDS, sizeof(double), by_size);
  if (rank == 0) printf("%f %.0f\n", times[ROUNDS / 2], data[count - 1]);
  return MPI_Finalize();
}
