// One turn of the MPI library's progress engine, with no collective set-up and no side effect.
#pragma once

#include <mpi.h>

namespace overlap::progress {

class MpiPoll {
 public:
  MpiPoll();
  ~MpiPoll();  // NOLINT(performance-trivially-destructible): not with Open MPI.
  MpiPoll(const MpiPoll&) = delete;
  MpiPoll& operator=(const MpiPoll&) = delete;

  void operator()();

 private:
#ifdef OPEN_MPI
  MPI_Request never_done_ = MPI_REQUEST_NULL;
#else
  int rank_ = 0;
  int tag_;
#endif
};

}  // namespace overlap::progress
