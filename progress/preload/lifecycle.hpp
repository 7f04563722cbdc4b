// The calls that begin and end MPI, and with it the layer.
#pragma once

#include "progress/preload/mpi_library.hpp"

namespace overlap::preload {

// Says once in a job why a program that has not passed our MPI_Init gets no progress.
void explain_idleness(const char* reason);
// A later MPI_Init then asks for MPI_THREAD_MULTIPLE. Returns false if the layer had the baton,
// which cannot serve such a session, and so has stopped.
bool admit_threaded_session();

}  // namespace overlap::preload

// Defines an MPI function by hand. `result` may use `symbol`, the function's next definition.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and a parameter list.
#define OVERLAP_EXPORT(name, parameters, result)                  \
  extern "C" [[gnu::visibility("default")]] int name parameters { \
    [[maybe_unused]] static constinit Symbol symbol{#name};       \
    return result;                                                \
  }
#define OVERLAP_EXPORT_BOTH(name, parameters, result) \
  OVERLAP_EXPORT(name, parameters, result) OVERLAP_EXPORT(P##name, parameters, result)
// NOLINTEND(bugprone-macro-parentheses)
