// libprogress defines MPI_Finalize and PMPI_Finalize, to end its thread first. An attribute on
// MPI_COMM_SELF would be too late: MPICH has switched its locks off by then.
#pragma once

namespace overlap::progress {

// False if MPI's own definitions come first in the search order.
bool intercepts_finalize();

// The program's own attributes on MPI_COMM_SELF may still communicate inside MPI_Finalize. This has
// `function` called after all that are set from now on.
void call_inside_finalize(void (*function)());

}  // namespace overlap::progress
