// The calls that begin and end MPI, and with it the layer.
#pragma once

namespace overlap::preload {

// Says once in a job why a program that has not passed our MPI_Init gets no progress.
void explain_idleness(const char* reason);
// A later MPI_Init then asks for MPI_THREAD_MULTIPLE. After an earlier one, the layer ends if it
// has the baton, which cannot serve such a session.
void admit_threaded_session();
// See Port::use_wrappers.
void use_wrappers(bool wrapped);

}  // namespace overlap::preload

// Defines an MPI function by hand. `result` may use `symbol`, the function's next definition.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and a parameter list.
#define OVERLAP_DEFINE_ONE(name, parameters, result)                         \
  extern "C" [[gnu::visibility("default")]] int name parameters {            \
    [[maybe_unused]] static constinit overlap::loader::Symbol symbol{#name}; \
    return result;                                                           \
  }
#define OVERLAP_DEFINE_BOTH(name, parameters, result) \
  OVERLAP_DEFINE_ONE(name, parameters, result) OVERLAP_DEFINE_ONE(P##name, parameters, result)
// NOLINTEND(bugprone-macro-parentheses)
