// What the plain MPI programs of these tests share. They are not linked to libprogress.
#pragma once

#include <mpi.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace plain {

using Clock = std::chrono::steady_clock;

inline int rank_in(MPI_Comm comm = MPI_COMM_WORLD) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

inline int size_of(MPI_Comm comm = MPI_COMM_WORLD) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::_Exit(1);
}

// Stays out of MPI until `cell` holds `value`, which only a progress thread can bring about.
template <class T>
void compute_until(const volatile T& cell, T value) {
  const char* patience = std::getenv("PATIENCE_MS");
  const auto give_up =
      Clock::now() + std::chrono::milliseconds{patience != nullptr ? std::atoi(patience) : 20000};
  while (cell != value) require(Clock::now() < give_up, "starved");
}

inline void compute_for(Clock::duration time) {
  for (const auto end = Clock::now() + time; Clock::now() < end;) continue;
}

}  // namespace plain
