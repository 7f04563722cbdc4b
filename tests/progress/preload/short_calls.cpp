// short_calls create|allocate barrier|test|mutual [CALLS [GAP_NS]]: times operations that the
// preload cannot speed up. Rank 0 fetches and flushes, with a pause of GAP_NS between, while
// rank 1 waits in a barrier, tests one in a loop, or does the same to rank 0.
#include <string>

#include "tests/progress/preload/support.hpp"

int main(int argc, char** argv) {
  using namespace plain;
  require(argc >= 3, "usage: short_calls create|allocate barrier|test|mutual [CALLS [GAP_NS]]");
  const std::string target = argv[2];
  const long calls = argc > 3 ? std::stol(argv[3]) : 1'000'000;
  const std::chrono::nanoseconds gap{argc > 4 ? std::stol(argv[4]) : 0};
  MPI_Init(&argc, &argv);
  alignas(16) long own[2] = {};
  long* cells = own;
  MPI_Win window = MPI_WIN_NULL;
  std::string{argv[1]} == "create"
      ? MPI_Win_create(own, sizeof own, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &window)
      : MPI_Win_allocate(sizeof own, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &window);
  cells[0] = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock_all(0, window);

  const int peer = 1 - rank_in();
  const auto begin = Clock::now();
  for (long i = 0; i < calls && (peer == 1 || target == "mutual"); ++i) {
    const long one = 1;
    long old = -1;
    MPI_Fetch_and_op(&one, &old, MPI_LONG, peer, 0, MPI_SUM, window);
    MPI_Win_flush(peer, window);
    require(old == i, "the counter's old value");
    if (gap.count() > 0) compute_for(gap);
  }
  const std::chrono::duration<double, std::nano> took = Clock::now() - begin;

  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
  for (int done = 0; target == "test" && done == 0;) MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
  MPI_Wait(&barrier, MPI_STATUS_IGNORE);
  if (peer == 1) std::printf("%.1f ns per call\n", took.count() / static_cast<double>(calls));
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  MPI_Finalize();
}
