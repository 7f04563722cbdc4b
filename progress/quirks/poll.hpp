// Runs one turn of an MPI's progress engine, with no collective set-up and no side effect, by
// testing a request of our own that never completes. A probe would search all unexpected messages
// first, and with Open MPI's `pml ucx` only every 100th runs the engine.
#pragma once

#include <mpi.h>

#include "support/mpi_error.hpp"

namespace overlap::quirks {

class Poll {
 public:
  Poll() {
    const auto query = [](void*, MPI_Status* status) -> int {
      return status->MPI_ERROR = MPI_SUCCESS;
    };
    const auto release = [](void*) -> int { return MPI_SUCCESS; };
    const auto cancel = [](void*, int) -> int { return MPI_SUCCESS; };
    support::check_mpi(PMPI_Grequest_start(query, release, cancel, nullptr, &never_done_),
                       "MPI_Grequest_start");
  }
  // MPI may be gone if MPI_Finalize went past this library.
  virtual ~Poll() {
    int finalized = 0;
    if (PMPI_Finalized(&finalized) == MPI_SUCCESS && finalized == 0 &&
        PMPI_Grequest_complete(never_done_) == MPI_SUCCESS) {
      PMPI_Wait(&never_done_, MPI_STATUS_IGNORE);
    }
  }
  Poll(const Poll&) = delete;
  Poll& operator=(const Poll&) = delete;

  virtual void operator()() {
    int done = 0;
    support::check_mpi(PMPI_Test(&never_done_, &done, MPI_STATUS_IGNORE), "MPI_Test");
  }

 private:
  MPI_Request never_done_ = MPI_REQUEST_NULL;
};

}  // namespace overlap::quirks
