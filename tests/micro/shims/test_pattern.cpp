// A pattern of one barrier, with only the functions that it must have. It refuses 16 bytes, and at
// 32 its check fails on rank 1. With POST_LOG, each rank writes the real time of its posts there.
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <string>

#include "micro/pattern.h"

namespace {

MPI_Comm world;
MPI_Request request;
int rank = 0;
std::size_t size = 0;
std::chrono::system_clock::time_point posted;

}  // namespace

const char* overlap_pattern_setup(MPI_Comm comm, size_t size_bytes) {
  world = comm;
  size = size_bytes;
  MPI_Comm_rank(world, &rank);
  return size == 16 && rank == 1 ? "not 16" : nullptr;
}

void overlap_pattern_post() {
  posted = std::chrono::system_clock::now();
  MPI_Ibarrier(world, &request);
}

int overlap_pattern_test() { return OVERLAP_PATTERN_NO_REQUESTS; }

void overlap_pattern_wait() { MPI_Wait(&request, MPI_STATUS_IGNORE); }

const char* overlap_pattern_check(unsigned long /*round*/) {
  if (const char* log = std::getenv("POST_LOG")) {
    std::ofstream{log + std::to_string(rank), std::ios::app}
        << std::chrono::nanoseconds{posted.time_since_epoch()}.count() << '\n';
  }
  return size == 32 && rank == 1 ? "the halo is stale" : nullptr;
}
