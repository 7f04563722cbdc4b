// NCCL's API for the test device, carried by MPI. As in the real library, an operation only
// joins a stream, and takes device memory. With STAND_IN_NETWORK_FAILS, the first operation sets
// the communicator's error and never ends, unless the communicator is aborted.
#include <mpi.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "tests/gpu/stand_in/runtime.hpp"

using stand_in::Stream_t;

enum Result { kSuccess = 0, kSystemError = 2, kInvalidArgument = 4, kInvalidUsage = 5 };
enum Type { kUint8 = 1, kDouble = 8 };
constexpr int kSum = 0;
constexpr char kIdByte = 'x';

struct UniqueId {
  char bytes[128];
};
struct Comm {
  MPI_Comm mpi;
  int rank, ranks;
};

namespace {

bool aborted = false;
Result async_error = kSuccess;
bool in_group = false;
Stream_t group_stream = nullptr;
std::vector<std::function<MPI_Request()>> group;

MPI_Datatype mpi_type(Type type) { return type == kDouble ? MPI_DOUBLE : MPI_BYTE; }

void* elements(const void* data, std::size_t count, Type type) {
  return stand_in::reach(data, count * (type == kDouble ? sizeof(double) : 1));
}

Result submit(Stream_t stream, std::function<void()> task, int reduction = kSum) {
  if (reduction != kSum) return kInvalidArgument;
  if (std::getenv("STAND_IN_NETWORK_FAILS") != nullptr) {
    stand_in::enqueue(stream, [] { async_error = kSystemError; });
    task = [] {
      if (!aborted) pause();
    };
  }
  return stand_in::enqueue(stream, std::move(task)) == stand_in::Success ? kSuccess : kInvalidUsage;
}

Result add_to_group(Stream_t stream, std::function<MPI_Request()> start) {
  if (!in_group) return kInvalidUsage;
  group_stream = stream;
  group.push_back(std::move(start));
  return kSuccess;
}

}  // namespace

#define NCCL_API extern "C" __attribute__((visibility("default")))

NCCL_API const char* ncclGetErrorString(Result result) {
  if (result == kSystemError) return "unhandled system error";
  return result == kInvalidUsage ? "invalid usage" : "invalid argument";
}

NCCL_API Result ncclGetVersion(int* version) {
  *version = 22809;
  return kSuccess;
}

NCCL_API Result ncclGetUniqueId(UniqueId* id) {
  std::memset(id, kIdByte, sizeof *id);
  return kSuccess;
}

NCCL_API Result ncclCommInitRank(Comm** comm, int ranks, UniqueId id, int rank) {
  if (id.bytes[sizeof id - 1] != kIdByte) return kInvalidArgument;
  *comm = new Comm{MPI_COMM_NULL, rank, ranks};
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &(*comm)->mpi);
  return kSuccess;
}

NCCL_API Result ncclCommGetAsyncError(Comm* /*comm*/, Result* error) {
  *error = async_error;
  return kSuccess;
}

NCCL_API Result ncclCommAbort(Comm* comm) {
  if (async_error != kSuccess) std::fputs("the communicator is aborted\n", stderr);
  aborted = true;
  delete comm;
  return kSuccess;
}

NCCL_API Result ncclCommDestroy(Comm* comm) {
  MPI_Comm_free(&comm->mpi);
  return ncclCommAbort(comm);
}

NCCL_API Result ncclGroupStart() {
  in_group = true;
  return kSuccess;
}

NCCL_API Result ncclGroupEnd() {
  in_group = false;
  return submit(group_stream, [starts = std::exchange(group, {})] {
    std::vector<MPI_Request> requests;
    requests.reserve(starts.size());
    for (const auto& start : starts) requests.push_back(start());
    for (MPI_Request& request : requests) MPI_Wait(&request, MPI_STATUS_IGNORE);
  });
}

NCCL_API Result ncclSend(const void* send, std::size_t count, Type type, int peer, Comm* comm,
                         Stream_t stream) {
  return add_to_group(stream, [=] {
    MPI_Request request{};
    MPI_Isend(elements(send, count, type), static_cast<int>(count), mpi_type(type), peer, 0,
              comm->mpi, &request);
    return request;
  });
}

NCCL_API Result ncclRecv(void* receive, std::size_t count, Type type, int peer, Comm* comm,
                         Stream_t stream) {
  return add_to_group(stream, [=] {
    MPI_Request request{};
    MPI_Irecv(elements(receive, count, type), static_cast<int>(count), mpi_type(type), peer, 0,
              comm->mpi, &request);
    return request;
  });
}

NCCL_API Result ncclBroadcast(const void* send, void* receive, std::size_t count, Type type,
                              int root, Comm* comm, Stream_t stream) {
  if (comm->rank == root && send != receive) return kInvalidArgument;  // Only in place, here.
  return submit(stream, [=] {
    MPI_Bcast(elements(receive, count, type), static_cast<int>(count), mpi_type(type), root,
              comm->mpi);
  });
}

NCCL_API Result ncclReduce(const void* send, void* receive, std::size_t count, Type type,
                           int reduction, int root, Comm* comm, Stream_t stream) {
  const auto task = [=] {
    void* sum = comm->rank == root ? elements(receive, count, type) : nullptr;
    MPI_Reduce(elements(send, count, type), sum, static_cast<int>(count), mpi_type(type), MPI_SUM,
               root, comm->mpi);
  };
  return submit(stream, task, reduction);
}

NCCL_API Result ncclAllReduce(const void* send, void* receive, std::size_t count, Type type,
                              int reduction, Comm* comm, Stream_t stream) {
  const auto task = [=] {
    MPI_Allreduce(elements(send, count, type), elements(receive, count, type),
                  static_cast<int>(count), mpi_type(type), MPI_SUM, comm->mpi);
  };
  return submit(stream, task, reduction);
}

NCCL_API Result ncclAllGather(const void* send, void* receive, std::size_t count, Type type,
                              Comm* comm, Stream_t stream) {
  return submit(stream, [=] {
    MPI_Allgather(elements(send, count, type), static_cast<int>(count), mpi_type(type),
                  elements(receive, count * comm->ranks, type), static_cast<int>(count),
                  mpi_type(type), comm->mpi);
  });
}

NCCL_API Result ncclReduceScatter(const void* send, void* receive, std::size_t count, Type type,
                                  int reduction, Comm* comm, Stream_t stream) {
  const auto task = [=] {
    MPI_Reduce_scatter_block(elements(send, count * comm->ranks, type),
                             elements(receive, count, type), static_cast<int>(count),
                             mpi_type(type), MPI_SUM, comm->mpi);
  };
  return submit(stream, task, reduction);
}
