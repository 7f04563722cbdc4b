// Watches for ways in which the program can call MPI past the wrappers, and so beside the thread:
// addresses that it looks up itself, plug-ins that bind their own symbols, and calls that are newer
// than this build.
#pragma once

#include "progress/loader/port.hpp"

namespace overlap::preload {

// Before MPI_Init: whether the program has calls that this build has no wrapper for.
bool program_has_newer_calls();
// After it, and again after each dlopen. Retires the thread if a way is open.
void inspect_program();

// Another thread has begun a dlopen, whose end we do not see, and too lately to rule it out.
bool load_may_be_under_way();

// From the front.
void before_lookup(const char* name);
void before_load(bool deep_bound);

// A program may test a weak symbol to see whether its MPI has a call. The front defines the calls
// of all its MPIs, which must not make the answer yes.
void hide_missing_calls(const loader::Front& front);

void before_user_op();

}  // namespace overlap::preload
