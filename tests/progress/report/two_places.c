// Starves in two places, with the roles swapped, and ends with imbalance. It is C and C++.
#include <mpi.h>
#include <unistd.h>

static long cells[2] __attribute__((aligned(16)));
static MPI_Win window;
static int rank;

static inline __attribute__((always_inline)) void fetch(int target) {
  MPI_Fetch_and_op(cells, cells + 1, MPI_LONG, target, 0, MPI_SUM, window);  // MPI_Fetch_and_op
  MPI_Win_flush(target, window);                                             // MPI_Win_flush
}

static void gather(void) {
  usleep(rank == 0 ? 400000 : 20000);
  if (rank == 1) fetch(0);
  MPI_Barrier(MPI_COMM_WORLD);  // gather returns
}

static void scatter(void) {
  usleep(rank == 1 ? 250000 : 20000);
  if (rank == 0) fetch(1);
  MPI_Barrier(MPI_COMM_WORLD);  // scatter returns
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_create(cells, sizeof cells, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_lock_all(0, window);
  fetch(1 - rank);  // Some MPIs connect at the first operation.
  MPI_Barrier(MPI_COMM_WORLD);
  gather();
  scatter();
  MPI_Win_unlock_all(window);
  MPI_Barrier(MPI_COMM_WORLD);
  usleep(rank == 1 ? 100000 : 0);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_free(&window);
  return MPI_Finalize();
}
