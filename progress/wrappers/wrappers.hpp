// Puts the wrappers in front of an MPI library.
#pragma once

#include <mpi.h>

#include <string>

#include "progress/loader/object.hpp"

namespace overlap::progress {

// Returns why that was not possible, or else nothing. Our own calls reach the MPI either way.
std::string wrap_mpi(const loader::Object& mpi);
// Past the wrappers.
int real_init_thread(int* argc, char*** argv, int level, int* provided);
// Whether what we call is not the MPI itself, but the wrappers of another copy of this library.
bool wraps_wrappers(const loader::Object& mpi);

// A wrapper that only takes the gate, for a function that this build has never heard of. `name`
// must last. Null if there are too many.
void* wrap_newer_function(const char* name, void* address);

}  // namespace overlap::progress
