// A faulty MPI, for LD_PRELOAD: on the last rank, the call that CORRUPT names sends one wrong bit,
// in the last byte of its first block. MPI_Startall instead starts nothing after its first time,
// and MPI_Type_vector makes a type whose blocks take in their gaps.
#include <mpi.h>

#include <cstdlib>
#include <string_view>
#include <vector>

namespace {

const void* corrupted(std::string_view call, const void* data, int count, MPI_Datatype type) {
  int rank = 0;
  int ranks = 0;
  int size = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
  PMPI_Type_size(type, &size);
  if (call != std::getenv("CORRUPT") || rank + 1 < ranks || data == MPI_IN_PLACE) return data;
  const auto* bytes = static_cast<const char*>(data);
  static std::vector<char> copy;
  copy.assign(bytes, bytes + count * size);
  copy.back() ^= 1;
  return copy.data();
}

}  // namespace

#define WRAPPER extern "C" [[gnu::visibility("default")]] int

WRAPPER MPI_Send(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return PMPI_Send(corrupted("send", data, count, type), count, type, to, tag, comm);
}

WRAPPER MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                  MPI_Request* request) {
  return PMPI_Isend(corrupted("isend", data, count, type), count, type, to, tag, comm, request);
}

WRAPPER MPI_Iallreduce(const void* data, void* sum, int count, MPI_Datatype type, MPI_Op op,
                       MPI_Comm comm, MPI_Request* request) {
  return PMPI_Iallreduce(corrupted("iallreduce", data, count, type), sum, count, type, op, comm,
                         request);
}

// Of two ranks, the last sends its first block.
WRAPPER MPI_Ineighbor_alltoall(const void* data, int count, MPI_Datatype type, void* all, int each,
                               MPI_Datatype each_type, MPI_Comm comm, MPI_Request* request) {
  return PMPI_Ineighbor_alltoall(corrupted("ineighbor_alltoall", data, count, type), count, type,
                                 all, each, each_type, comm, request);
}

WRAPPER MPI_Type_vector(int count, int length, int stride, MPI_Datatype old, MPI_Datatype* made) {
  if (std::string_view{"vector"} == std::getenv("CORRUPT")) length = stride;
  return PMPI_Type_vector(count, length, stride, old, made);
}

WRAPPER MPI_Startall(int count, MPI_Request* requests) {
  static int calls = 0;
  if (++calls > 1 && std::string_view{"startall"} == std::getenv("CORRUPT")) return MPI_SUCCESS;
  return PMPI_Startall(count, requests);
}

WRAPPER MPI_Gather(const void* data, int count, MPI_Datatype type, void* all, int each,
                   MPI_Datatype each_type, int root, MPI_Comm comm) {
  return PMPI_Gather(corrupted("gather", data, count, type), count, type, all, each, each_type,
                     root, comm);
}
