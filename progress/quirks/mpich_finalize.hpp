// MPICH before 4.2 can hang in MPI_Finalize over UCX and TCP. Each rank flushes its endpoints,
// which needs an answer from the peer, and then waits at the launcher's barrier, where it answers
// nobody. So a rank that has answered early, by any poll, never gets its own answers. Our thread
// would make that the rule, and a barrier of ours would hang a job in which some rank lacks this
// library.
#pragma once

namespace overlap::quirks {

// For the MPI_Finalize that follows: this rank leaves the flush out, and instead goes on sending
// and answering until it has passed the launcher's barrier, by when every rank has all its data.
void guard_ucx_teardown();

}  // namespace overlap::quirks
