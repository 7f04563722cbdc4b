// Rank 0 reads a megabyte from each kind of window of the last rank, then sends it one. Every rank
// prints its host, how many ranks the MPI thinks it shares memory with, and the bytes that the
// kernel counted on the link during each transfer. The one argument is an empty folder.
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

namespace {

// Through this host's eth0, or through the loopback where that is the link.
long link_bytes() {
  std::ifstream table{"/proc/self/net/dev"};
  long bytes = 0;
  for (std::string line; std::getline(table, line);) {
    std::array<char, 16> name{};
    long received = 0, sent = 0;
    if (std::sscanf(line.c_str(), " %15[^:]: %ld %*d %*d %*d %*d %*d %*d %*d %ld", name.data(),
                    &received, &sent) != 3) {
      continue;
    }
    if (name.data() == std::string{"eth0"}) return received + sent;
    if (name.data() == std::string{"lo"}) bytes = sent;
  }
  return bytes;
}

}  // namespace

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
  const int last = ranks - 1;
  std::array<double, 2> get_s{};
  std::array<long, 2> get_bytes{};
  bool right = true;
  // An MPI that allocates a window itself is the likelier to share its memory.
  for (const bool allocated : {false, true}) {
    MPI_Win window = MPI_WIN_NULL;
    if (allocated) {
      char* base = nullptr;
      MPI_Win_allocate(kBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base),
                       &window);
      std::ranges::copy(exposed, base);
      MPI_Barrier(MPI_COMM_WORLD);
    } else {
      MPI_Win_create(exposed.data(), kBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    }
    std::ranges::fill(copy, 0);
    const long before_bytes = link_bytes();
    const double start = MPI_Wtime();
    if (rank == 0) {
      MPI_Win_lock(MPI_LOCK_SHARED, last, 0, window);
      MPI_Get(copy.data(), kBytes, MPI_CHAR, last, 0, kBytes, MPI_CHAR, window);
      MPI_Win_unlock(last, window);
      right = right && std::count(copy.begin(), copy.end(), last) == kBytes;
    }
    get_s[allocated] = MPI_Wtime() - start;
    get_bytes[allocated] = link_bytes() - before_bytes;
    MPI_Win_free(&window);
  }

  const long before_send_bytes = link_bytes();
  const double before_send = MPI_Wtime();
  if (rank == 0) MPI_Ssend(copy.data(), kBytes, MPI_CHAR, last, 0, MPI_COMM_WORLD);
  if (rank == last)
    MPI_Recv(copy.data(), kBytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::printf(R"({"rank": %d, "host": "%s", "neighbours": %d, "send_s": %f, "send_bytes": %ld, )"
              R"("created_s": %f, "created_bytes": %ld, "allocated_s": %f, "allocated_bytes": %ld})"
              "\n",
              rank, host.data(), neighbours, MPI_Wtime() - before_send,
              link_bytes() - before_send_bytes, get_s[0], get_bytes[0], get_s[1], get_bytes[1]);
  // MPICH 4.0 over TCP hangs if one rank finalizes while another still polls in the barrier.
  const std::filesystem::path folder = argv[1];
  std::ofstream{folder / std::to_string(rank)}.close();
  const bool all_left = eventually(
      [&] { return std::ranges::distance(std::filesystem::directory_iterator{folder}) == ranks; });
  MPI_Finalize();
  return right && all_left ? 0 : 1;
}
