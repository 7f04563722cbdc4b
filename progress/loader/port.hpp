// What libprogress offers to the preload and to the benchmarks, and to nobody else.
#pragma once

namespace overlap::loader {

// Changes with anything in this file.
inline constexpr const char* kPortRevision = OVERLAP_VERSION "/4";

struct Port {
  const char* abi;
  // The constructors of the object around that address are about to run.
  void (*before_constructors)(const void* address);
  // At exit, if MPI was initialised. Says once in a job why there was no progress, unless this
  // library saw MPI_Init. `reason` is null if the library serves the program's MPI.
  void (*explain)(const char* reason);
  // For a benchmark, before MPI_Init: the thread level, and the thread, are left to the program.
  void (*claim_thread)();
};

// The preload defines this name, by which libprogress knows to start its thread unasked.
inline constexpr const char* kPreloadMark = "progress_private_preload";

}  // namespace overlap::loader

// Null if `revision` is not this library's kPortRevision.
extern "C" [[gnu::visibility("default")]] const overlap::loader::Port* progress_private_port(
    const char* revision);
