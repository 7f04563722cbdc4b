// For LD_PRELOAD: answers the query for GPU support with GPU_AWARE and, if that is 1, lets a few
// MPI calls take the test device's pointers. It also tells of the first send from another thread.
#include <mpi.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "tests/gpu/stand_in/runtime.hpp"

namespace {

bool aware() { return *std::getenv("GPU_AWARE") == '1'; }

void* reachable(const void* data) try {
  return aware() ? stand_in::reach(data, 0) : const_cast<void*>(data);
} catch (stand_in::Error_t) {
  return const_cast<void*>(data);  // Plain host memory.
}

}  // namespace

#define EXPORTED extern "C" [[gnu::visibility("default")]] int

EXPORTED MPIX_Query_cuda_support() { return aware() ? 1 : 0; }
EXPORTED MPIX_Query_rocm_support() { return MPIX_Query_cuda_support(); }

EXPORTED MPI_Isend(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                   MPI_Request* request) {
  static std::once_flag told;
  if (gettid() != getpid()) {
    std::call_once(told, [] {
      std::fprintf(stderr, "a thread on device %d sends\n", stand_in::current_device());
    });
  }
  return PMPI_Isend(reachable(data), count, type, peer, tag, comm, request);
}

EXPORTED MPI_Irecv(void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                   MPI_Request* request) {
  return PMPI_Irecv(reachable(data), count, type, peer, tag, comm, request);
}

EXPORTED MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  return PMPI_Bcast(reachable(data), count, type, root, comm);
}

EXPORTED MPI_Win_create(void* base, MPI_Aint bytes, int unit, MPI_Info info, MPI_Comm comm,
                        MPI_Win* window) {
  return PMPI_Win_create(reachable(base), bytes, unit, info, comm, window);
}

EXPORTED MPI_Get(void* data, int count, MPI_Datatype type, int peer, MPI_Aint at, int peer_count,
                 MPI_Datatype peer_type, MPI_Win window) {
  return PMPI_Get(reachable(data), count, type, peer, at, peer_count, peer_type, window);
}
