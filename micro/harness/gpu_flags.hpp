// The flags that involve a GPU, and what follows from them for a case's buffers. Pure.
#pragma once

#include "micro/harness/job.hpp"
#include "micro/harness/options.hpp"

namespace overlap::micro {

// -d, --transfer and --compute-with. The other two must come after them in a table.
Flags gpu_flags(GpuOptions& gpu);
// "D H" and the like.
Flags memory_arguments(GpuOptions& gpu);
Flag library_flag(GpuOptions& gpu);

// The `memory` column: "host", "cuda", or "cuda-host" where the halves of the ranks differ.
std::string memory_name(const GpuOptions& gpu, const Job& job);

// Whether MPI gets device pointers. `auto` gives them only where the MPI vouches for it, which
// Open MPI does for `basic` calls alone: not for nonblocking collectives or atomic one-sided ones.
// Throws UsageError if they are asked for, and the MPI says that it takes none.
bool goes_direct(const GpuOptions& gpu, const Job& job, bool basic);

}  // namespace overlap::micro
