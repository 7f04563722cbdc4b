// Groups the ranks of MPI_COMM_WORLD by the machine that they run on.
#pragma once

#include <mpi.h>

#include <string>
#include <vector>

#include "support/mpi_error.hpp"

namespace overlap::support {

std::string host_name();
// Ranks with one boot id share CPUs, whatever MPI_Comm_split_type says: forced onto TCP, MPICH puts
// each rank alone.
std::string boot_id();
// Ranks with one host id count as one node, so that emulated hosts stay apart.
std::string host_id();

// Collective over `comm`: every rank's text, in rank order.
std::vector<std::string> all_gather_text(const std::string& text, MPI_Comm comm);

// The ranks that gave the same key. Construction is collective over MPI_COMM_WORLD.
class Node {
 public:
  explicit Node(const std::string& key);
  ~Node() { PMPI_Comm_free(&comm_); }
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  [[nodiscard]] MPI_Comm comm() const { return comm_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
};

int world_rank();
int world_size();

// Collective over MPI_COMM_WORLD: the lowest rank's text that is not empty, if any.
std::string first_error(const std::string& text);

}  // namespace overlap::support
