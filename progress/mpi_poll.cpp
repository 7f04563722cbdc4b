#include "progress/mpi_poll.hpp"

#include "progress/error.hpp"

namespace overlap::progress {

#ifdef OPEN_MPI

// A probe will not do: with `pml ucx` only every 100th runs the engine. A test of an incomplete
// request always does.
MpiPoll::MpiPoll() {
  const auto query = [](void*, MPI_Status* status) {
    status->MPI_ERROR = MPI_SUCCESS;
    return MPI_SUCCESS;
  };
  const auto release = [](void*) { return MPI_SUCCESS; };
  const auto cancel = [](void*, int) { return MPI_SUCCESS; };
  check_mpi(PMPI_Grequest_start(query, release, cancel, nullptr, &never_done_),
            "MPI_Grequest_start");
}

MpiPoll::~MpiPoll() {
  PMPI_Grequest_complete(never_done_);
  PMPI_Wait(&never_done_, MPI_STATUS_IGNORE);
}

void MpiPoll::operator()() {
  int done = 0;
  PMPI_Test(&never_done_, &done, MPI_STATUS_IGNORE);
}

#else

// A probe runs the engine only if it finds nothing, so it asks for a message that is unlikely to
// exist. MPICH drives nothing for a communicator of size 1, which rules out MPI_COMM_SELF.
constexpr int kRareTag = 32749;

MpiPoll::MpiPoll() : tag_{kRareTag} {
  check_mpi(PMPI_Comm_rank(MPI_COMM_WORLD, &rank_), "MPI_Comm_rank");
}

MpiPoll::~MpiPoll() = default;

void MpiPoll::operator()() {
  int found = 0;
  PMPI_Iprobe(rank_, tag_, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  if (found != 0) tag_ = tag_ > 0 ? tag_ - 1 : kRareTag;
}

#endif

}  // namespace overlap::progress
