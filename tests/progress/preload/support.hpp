// What the plain MPI programs of these tests share. They are not linked to libprogress.
#pragma once

#include <mpi.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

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

inline constexpr int kLargeCount = 1 << 18;

// Rank 1 gets kLargeCount integers without entering MPI.
inline void require_progress() {
  std::vector<int> data(kLargeCount, rank_in() == 0 ? 1 : 0);
  // A flag outside MPI, so that the receiver has left its last call when the sender begins.
  volatile int* posted = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Aint bytes = 16;
  int unit = 1;
  MPI_Win_allocate_shared(bytes, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &posted, &window);
  MPI_Win_shared_query(window, 0, &bytes, &unit, &posted);
  if (rank_in() == 0) *posted = 0;
  MPI_Barrier(MPI_COMM_WORLD);

  if (rank_in() == 0) {
    while (*posted == 0) std::this_thread::yield();
    MPI_Send(data.data(), kLargeCount, MPI_INT, 1, 0, MPI_COMM_WORLD);
  } else {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(data.data(), kLargeCount, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    *posted = 1;
    compute_until(data.back(), 1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Win_free(&window);
}

}  // namespace plain
