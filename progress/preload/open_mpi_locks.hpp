// Open MPI switches its internal locks on at every level above MPI_THREAD_SINGLE, which adds a
// fifth to a small message. Under the baton they protect nothing in a program that asked for no
// threads.
#pragma once

namespace overlap::preload {

// Call between MPI_Init and the start of the thread. Leaves the locks on if Open MPI can be entered
// past the baton, and does nothing for any other MPI, or a version that has not been read for this.
void drop_open_mpi_locks();

}  // namespace overlap::preload
