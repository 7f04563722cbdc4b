/* Each rank sends 2 MiB to the next while it computes, without and then with progress.
 *
 *   export PKG_CONFIG_PATH=PREFIX/lib/pkgconfig
 *   cc exchange.c $(pkg-config --cflags --libs progress ndelay) -o exchange
 *   overlap_link mpirun -np 2 --bind-to core ./exchange
 */
#include <delay/delay.h>
#include <mpi.h>
#include <progress/progress.h>
#include <stdio.h>

enum { kCount = 256 * 1024, kSteps = 10, kComputeNs = 16 * 1000 * 1000 };

static void check(int code) {
  if (code == PROGRESS_SUCCESS) return;
  fprintf(stderr, "exchange: %s\n", progress_strerror(code));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Returns the mean milliseconds of a step. */
static double run(int rank, int ranks, int with_progress) {
  static double outgoing[kCount];
  static double incoming[kCount];
  const int next = (rank + 1) % ranks;
  const int previous = (rank + ranks - 1) % ranks;

  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int step = 1; step <= kSteps; ++step) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    outgoing[kCount - 1] = step * ranks + rank;
    MPI_Irecv(incoming, kCount, MPI_DOUBLE, previous, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(outgoing, kCount, MPI_DOUBLE, next, 0, MPI_COMM_WORLD, &requests[1]);

    if (with_progress) check(progress_start());
    ndelay(kComputeNs); /* Your own work goes here. It must make no MPI call. */
    if (with_progress) check(progress_stop());

    MPI_Waitall(2, requests, statuses);
    if (incoming[kCount - 1] != step * ranks + previous) {
      fprintf(stderr, "exchange: wrong data\n");
      MPI_Abort(MPI_COMM_WORLD, 1);
    }
  }
  return 1e3 * (MPI_Wtime() - start) / kSteps;
}

int main(int argc, char** argv) {
  int provided = 0;
  int rank = 0;
  int ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  ndelay_init(0);
  check(progress_init());

  run(rank, ranks, 0); /* Warms up the connections. */
  const double without = run(rank, ranks, 0);
  const double with = run(rank, ranks, 1);
  if (rank == 0) {
    printf("%d ranks: %.1f ms a step without progress, %.1f ms with\n", ranks, without, with);
  }

  check(progress_finalize());
  return MPI_Finalize();
}
