// What differs between MPIs. One file for each ABI defines all of this, and asks the running MPI
// whatever depends on its version.
#pragma once

#include <memory>
#include <string>

#include "progress/quirks/polls.hpp"

namespace overlap::quirks {

// Before MPI_Init.

// The variable that sets the thread level of a plain MPI_Init.
const char* thread_level_variable();
// Whether a program loses nothing but speed at MPI_THREAD_MULTIPLE.
bool multiple_is_harmless();

// After it.

// The variable that has switched on a spinning thread of the MPI's own; null if none has.
const char* own_thread_variable();
// What to do about an MPI that granted no threads; may be empty.
std::string advice_on_threads();
// Why a second thread must not enter MPI, although MPI granted the level; empty if it may.
std::string second_thread_hazard();
// The program asked for no threads, and the baton keeps ours apart from it.
void relax_locks();
// Whether a file request advances only when that very request is tested.
bool file_requests_need_tests();
std::unique_ptr<Poll> make_poll();

// Just before MPI_Finalize, with the thread gone.
void prepare_finalize();

}  // namespace overlap::quirks
