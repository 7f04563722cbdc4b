// Rank 0 makes no MPI call until every other rank has added to its window, or until the seconds
// in its one argument have passed. It prints how many did. No MPI over TCP serves this unaided.
#include <mpi.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <string>

namespace {

struct alignas(16) Counters {
  long open = 0;  // Set by rank 0 once it has left MPI, so that no addition can come earlier.
  long served = 0;
};

long fetch_and_add(long amount, MPI_Aint index, MPI_Win window) {
  long before = 0;
  MPI_Fetch_and_op(&amount, &before, MPI_LONG, 0, index, amount == 0 ? MPI_NO_OP : MPI_SUM, window);
  MPI_Win_flush(0, window);
  return before;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  Counters counters;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(&counters, sizeof counters, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  if (rank == 0) {
    using Clock = std::chrono::steady_clock;
    const auto end = Clock::now() + std::chrono::duration<double>{std::stod(argv[1])};
    std::atomic_ref{counters.open} = 1;
    const std::atomic_ref served{counters.served};
    while (served < ranks - 1 && Clock::now() < end) usleep(1000);
    std::printf("%ld served\n", served.load());
  } else {
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    while (fetch_and_add(0, 0, window) == 0) usleep(1000);
    fetch_and_add(1, 1, window);
    MPI_Win_unlock(0, window);
  }
  MPI_Win_free(&window);
  MPI_Finalize();
}
