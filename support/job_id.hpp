#pragma once

#include <sys/types.h>

#include <string>

namespace overlap::support {

// A text that all ranks of one MPI_COMM_WORLD share, on every node, and that no other running job
// of the user has. It is known before MPI_Init, and empty if no known launcher started this
// process.
std::string job_id();
// The same for the ranks of a Hydra proxy. Empty if the process is none.
std::string hydra_job_of(pid_t proxy);

}  // namespace overlap::support
