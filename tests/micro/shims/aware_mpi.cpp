// For LD_PRELOAD: answers the query for GPU support with GPU_AWARE and, if that is 1, lets a few
// MPI calls take the test device's pointers. It also tells of the first send from another thread,
// and with AWAIT_THREAD, compute beside that thread lasts until then, however late it is scheduled.
#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "tests/gpu/stand_in/runtime.hpp"
#include "tests/progress/eventually.hpp"

namespace {

std::atomic<bool> thread_sent{false};
bool started = false;  // The main thread's.

template <class Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

bool aware() { return *std::getenv("GPU_AWARE") == '1'; }

void* reachable(const void* data) try {
  return aware() ? stand_in::reach(data, 0) : const_cast<void*>(data);
} catch (stand_in::Error_t) {
  return const_cast<void*>(data);  // Plain host memory.
}

}  // namespace

#define EXPORTED extern "C" [[gnu::visibility("default")]] int

#ifdef OPEN_MPI
EXPORTED MPIX_Query_cuda_support() { return aware() ? 1 : 0; }
EXPORTED MPIX_Query_rocm_support() { return MPIX_Query_cuda_support(); }
#else
// As in MPICH 3.4, on which Cray's is based.
EXPORTED MPIX_Query_cuda_support() { std::abort(); }
EXPORTED MPIX_GPU_query_support(int /*type*/, int* supported) {
  *supported = aware() ? 1 : 0;
  return MPI_SUCCESS;
}
#endif

EXPORTED progress_start() {
  started = true;
  return next<int()>("progress_start")();
}

EXPORTED progress_stop() {
  started = false;
  return next<int()>("progress_stop")();
}

extern "C" [[gnu::visibility("default")]] void ndelay(long nsec) {
  next<void(long)>("ndelay")(nsec);
  if (started && std::getenv("AWAIT_THREAD") != nullptr) {
    eventually([] { return thread_sent.load(); });
  }
}

EXPORTED MPI_Isend(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                   MPI_Request* request) {
  if (gettid() != getpid() && !thread_sent.exchange(true)) {
    std::fprintf(stderr, "a thread on device %d sends\n", stand_in::current_device());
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
