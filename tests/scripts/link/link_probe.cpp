// Rank 0 reads a megabyte from the last rank's window, then sends it one. Every rank
// prints its host and how many ranks the MPI thinks it shares memory with. The one argument is an
// empty folder.
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "tests/progress/eventually.hpp"

int main(int argc, char** argv) {
  constexpr int kBytes = 1 << 20;
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0, neighbours = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &neighbours);
  MPI_Comm_free(&node);

  std::vector<char> exposed(kBytes, static_cast<char>(rank)), copy(kBytes);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(exposed.data(), kBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  const int last = ranks - 1;
  const double start = MPI_Wtime();
  if (rank == 0) {
    MPI_Win_lock(MPI_LOCK_SHARED, last, 0, window);
    MPI_Get(copy.data(), kBytes, MPI_CHAR, last, 0, kBytes, MPI_CHAR, window);
    MPI_Win_unlock(last, window);
  }
  const double get_s = MPI_Wtime() - start;
  const bool right = rank != 0 || std::count(copy.begin(), copy.end(), last) == kBytes;
  MPI_Win_free(&window);

  const double before_send = MPI_Wtime();
  if (rank == 0) MPI_Ssend(copy.data(), kBytes, MPI_CHAR, last, 0, MPI_COMM_WORLD);
  if (rank == last)
    MPI_Recv(copy.data(), kBytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::printf(R"({"rank": %d, "host": "%s", "neighbours": %d, "get_s": %f, "send_s": %f})"
              "\n",
              rank, host.data(), neighbours, get_s, MPI_Wtime() - before_send);
  // MPICH 4.0 over TCP hangs if one rank finalizes while another still polls in the barrier.
  const std::filesystem::path folder = argv[1];
  std::ofstream{folder / std::to_string(rank)}.close();
  const bool all_left = eventually(
      [&] { return std::ranges::distance(std::filesystem::directory_iterator{folder}) == ranks; });
  MPI_Finalize();
  return right && all_left ? 0 : 1;
}
