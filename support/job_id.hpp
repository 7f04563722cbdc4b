#pragma once

#include <string>

namespace overlap::support {

// A text that all ranks of one MPI_COMM_WORLD share, on every node, and that no other running job
// of the user has. It is known before MPI_Init, and empty if no known launcher started this
// process.
std::string job_id();

}  // namespace overlap::support
