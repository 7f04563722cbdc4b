// What differs between MPIs. openmpi.cpp or mpich.cpp defines all of this, and asks the running MPI
// whatever depends on its version.
#pragma once

#include <memory>
#include <string>

#include "progress/quirks/poll.hpp"

namespace overlap::quirks {

// Before MPI_Init.

// The variable that sets the thread level of a plain MPI_Init.
const char* thread_level_variable();
// The variable that has switched on a spinning thread of the MPI's own; null if none has.
const char* own_thread_variable();

// After it.

// What to do about an MPI that granted no threads; may be empty.
std::string advice_on_threads();
// Why a second thread must not enter MPI, although MPI granted the level; empty if it may.
// `saw_loads` is whether we have heard of each of the MPI's components as it was loaded.
std::string second_thread_hazard(bool saw_loads);
// Has the MPI call engine_turned(), if it offers a way beside those of the wake sources.
void watch_engine();
std::unique_ptr<Poll> make_poll();

// Just before MPI_Finalize, with the thread gone.
void prepare_finalize();

}  // namespace overlap::quirks
