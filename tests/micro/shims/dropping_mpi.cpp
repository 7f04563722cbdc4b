// A faulty MPI, for LD_PRELOAD: rank 1 drops its one-sided operation number DROP_OPERATION.
#include <mpi.h>

#include <cstdlib>

namespace {

// An operation on MPI_PROC_NULL succeeds and does nothing.
int or_nobody(int target) {
  static long calls_left = std::atol(std::getenv("DROP_OPERATION"));
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank == 1 && --calls_left == 0 ? MPI_PROC_NULL : target;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int MPI_Get(void* origin, int count, MPI_Datatype type,
                                                      int target, MPI_Aint at, int target_count,
                                                      MPI_Datatype target_type, MPI_Win window) {
  return PMPI_Get(origin, count, type, or_nobody(target), at, target_count, target_type, window);
}

extern "C" [[gnu::visibility("default")]] int MPI_Put(const void* origin, int count,
                                                      MPI_Datatype type, int target, MPI_Aint at,
                                                      int target_count, MPI_Datatype target_type,
                                                      MPI_Win window) {
  return PMPI_Put(origin, count, type, or_nobody(target), at, target_count, target_type, window);
}

extern "C" [[gnu::visibility("default")]] int MPI_Accumulate(const void* origin, int count,
                                                             MPI_Datatype type, int target,
                                                             MPI_Aint at, int target_count,
                                                             MPI_Datatype target_type, MPI_Op op,
                                                             MPI_Win window) {
  return PMPI_Accumulate(origin, count, type, or_nobody(target), at, target_count, target_type, op,
                         window);
}

extern "C" [[gnu::visibility("default")]] int MPI_Fetch_and_op(const void* origin, void* result,
                                                               MPI_Datatype type, int target,
                                                               MPI_Aint at, MPI_Op op,
                                                               MPI_Win window) {
  return PMPI_Fetch_and_op(origin, result, type, or_nobody(target), at, op, window);
}

extern "C" [[gnu::visibility("default")]] int MPI_Get_accumulate(
    const void* origin, int count, MPI_Datatype type, void* result, int result_count,
    MPI_Datatype result_type, int target, MPI_Aint at, int target_count, MPI_Datatype target_type,
    MPI_Op op, MPI_Win window) {
  return PMPI_Get_accumulate(origin, count, type, result, result_count, result_type,
                             or_nobody(target), at, target_count, target_type, op, window);
}

extern "C" [[gnu::visibility("default")]] int MPI_Rget_accumulate(
    const void* origin, int count, MPI_Datatype type, void* result, int result_count,
    MPI_Datatype result_type, int target, MPI_Aint at, int target_count, MPI_Datatype target_type,
    MPI_Op op, MPI_Win window, MPI_Request* request) {
  return PMPI_Rget_accumulate(origin, count, type, result, result_count, result_type,
                              or_nobody(target), at, target_count, target_type, op, window,
                              request);
}

extern "C" [[gnu::visibility("default")]] int MPI_Rget(void* origin, int count, MPI_Datatype type,
                                                       int target, MPI_Aint at, int target_count,
                                                       MPI_Datatype target_type, MPI_Win window,
                                                       MPI_Request* request) {
  return PMPI_Rget(origin, count, type, or_nobody(target), at, target_count, target_type, window,
                   request);
}

extern "C" [[gnu::visibility("default")]] int MPI_Rput(const void* origin, int count,
                                                       MPI_Datatype type, int target, MPI_Aint at,
                                                       int target_count, MPI_Datatype target_type,
                                                       MPI_Win window, MPI_Request* request) {
  return PMPI_Rput(origin, count, type, or_nobody(target), at, target_count, target_type, window,
                   request);
}
