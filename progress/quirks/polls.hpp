// Ways to run one turn of an MPI's progress engine, with no collective set-up and no side effect.
#pragma once

#include <mpi.h>

#include "progress/error.hpp"

namespace overlap::quirks {

class Poll {
 public:
  Poll() = default;
  virtual ~Poll() = default;
  Poll(const Poll&) = delete;
  Poll& operator=(const Poll&) = delete;
  // True if it certainly found work.
  virtual bool operator()() = 0;
};

// A probe runs the engine only if it finds nothing, so it asks for a message that is unlikely to
// exist. MPICH drives nothing for a communicator of size 1, which rules out MPI_COMM_SELF.
class ProbePoll final : public Poll {
 public:
  ProbePoll() { support::check_mpi(PMPI_Comm_rank(MPI_COMM_WORLD, &rank_), "MPI_Comm_rank"); }
  bool operator()() override {
    int found = 0;
    support::check_mpi(PMPI_Iprobe(rank_, tag_, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE),
                       "MPI_Iprobe");
    if (found != 0) tag_ = tag_ > 0 ? tag_ - 1 : kRareTag;
    return false;
  }

 private:
  static constexpr int kRareTag = 32749;
  int rank_ = 0;
  int tag_ = kRareTag;
};

// Tests a request of our own that never completes.
class TestPoll final : public Poll {
 public:
  TestPoll() {
    const auto query = [](void*, MPI_Status* status) -> int {
      return status->MPI_ERROR = MPI_SUCCESS;
    };
    const auto release = [](void*) -> int { return MPI_SUCCESS; };
    const auto cancel = [](void*, int) -> int { return MPI_SUCCESS; };
    support::check_mpi(PMPI_Grequest_start(query, release, cancel, nullptr, &never_done_),
                       "MPI_Grequest_start");
  }
  ~TestPoll() override {
    if (PMPI_Grequest_complete(never_done_) == MPI_SUCCESS) {
      PMPI_Wait(&never_done_, MPI_STATUS_IGNORE);
    }
  }
  bool operator()() override {
    int done = 0;
    support::check_mpi(PMPI_Test(&never_done_, &done, MPI_STATUS_IGNORE), "MPI_Test");
    return false;
  }

 private:
  MPI_Request never_done_ = MPI_REQUEST_NULL;
};

}  // namespace overlap::quirks
