#include "support/node.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <numeric>

namespace overlap::support {

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string boot_id() {
  std::string id;
  std::ifstream{"/proc/sys/kernel/random/boot_id"} >> id;
  return id.empty() ? host_name() : id;
}

std::string host_id() { return boot_id() + host_name(); }

int world_rank() {
  int rank = 0;
  check_mpi(PMPI_Comm_rank(MPI_COMM_WORLD, &rank), "MPI_Comm_rank");
  return rank;
}

int world_size() {
  int size = 0;
  check_mpi(PMPI_Comm_size(MPI_COMM_WORLD, &size), "MPI_Comm_size");
  return size;
}

Node::Node(const std::string& key) {
  // A colour has 31 bits, which would collide among thousands of nodes; a 64-bit hash does not.
  const std::uint64_t hash = std::hash<std::string>{}(key);
  std::vector<std::uint64_t> hashes(world_size());
  check_mpi(PMPI_Allgather(&hash, 1, MPI_UINT64_T, hashes.data(), 1, MPI_UINT64_T, MPI_COMM_WORLD),
            "MPI_Allgather");
  const auto leader = static_cast<int>(std::ranges::find(hashes, hash) - hashes.begin());
  check_mpi(PMPI_Comm_split(MPI_COMM_WORLD, leader, 0, &comm_), "MPI_Comm_split");
  PMPI_Comm_rank(comm_, &rank_);
  PMPI_Comm_size(comm_, &size_);
}

std::vector<std::string> all_gather_text(const std::string& text, MPI_Comm comm) {
  int size = 0;
  PMPI_Comm_size(comm, &size);
  const int length = static_cast<int>(text.size());
  std::vector<int> lengths(size);
  check_mpi(PMPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, comm), "MPI_Allgather");
  std::vector<int> offsets(size);
  std::exclusive_scan(lengths.begin(), lengths.end(), offsets.begin(), 0);
  std::string all(offsets.back() + lengths.back(), '\0');
  check_mpi(PMPI_Allgatherv(text.data(), length, MPI_CHAR, all.data(), lengths.data(),
                            offsets.data(), MPI_CHAR, comm),
            "MPI_Allgatherv");
  std::vector<std::string> texts(size);
  for (int rank = 0; rank < size; ++rank) texts[rank] = all.substr(offsets[rank], lengths[rank]);
  return texts;
}

std::string first_error(const std::string& text) {
  const int nobody = world_size();
  const int own = text.empty() ? nobody : world_rank();
  int first = 0;
  check_mpi(PMPI_Allreduce(&own, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD), "MPI_Allreduce");
  if (first == nobody) return {};
  std::array<char, 1024> message{};
  text.copy(message.data(), message.size() - 1);
  check_mpi(PMPI_Bcast(message.data(), message.size(), MPI_CHAR, first, MPI_COMM_WORLD),
            "MPI_Bcast");
  return message.data();
}

}  // namespace overlap::support
