// Ends the whole job without losing the message that says why.
#pragma once

#include <mpi.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

namespace overlap::support {

// MPICH's launcher drops what it has not yet read from a rank's pipe when it hears of the abort.
[[noreturn]] inline void abort_job(int status) {
  constexpr int kMostWaitMs = 2000;
  for (int waited_ms = 0, unread = 0; waited_ms < kMostWaitMs; ++waited_ms) {
    if (ioctl(STDERR_FILENO, FIONREAD, &unread) != 0 || unread == 0) break;
    usleep(1000);
  }
  PMPI_Abort(MPI_COMM_WORLD, status);
  std::exit(status);
}

}  // namespace overlap::support
