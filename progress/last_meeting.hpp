// MPICH over UCX and TCP hangs if a rank polls after another has entered MPI_Finalize.
#pragma once

namespace overlap::progress {

// Returns when no rank polls any more. Collective over MPI_COMM_WORLD, with one MPI_Barrier.
// `all_have_library` must be alike on all ranks, and is true if they have set up together.
void meet_before_finalize(bool all_have_library);

}  // namespace overlap::progress
