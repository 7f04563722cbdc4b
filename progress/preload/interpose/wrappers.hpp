// The table of this library's wrappers, through which the front reaches them.
#pragma once

#include "progress/loader/port.hpp"

namespace overlap::preload {

// Null if there is none.
const loader::Wrapper* find_wrapper(const char* name);
// Whether the MPI function of that name, known to this build or not, must not run beside the
// thread.
bool needs_gate(const char* name);

}  // namespace overlap::preload
