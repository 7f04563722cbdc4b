// How libprogress_preload, which only chooses, reaches the libprogress for the running MPI, which
// does the work. Private to the two and to the benchmarks. It names no MPI type and no C++ library.
#pragma once

#include <atomic>

namespace overlap::loader {

// Changes with anything in this file.
inline constexpr const char* kPortRevision = OVERLAP_VERSION "/2";

// What the front offers. It lives as long as the process.
struct Front {
  // The definition that follows the front's own.
  void* (*next)(const char* name);
  // While true, calls go straight to MPI, except to wrappers that are marked `always`.
  void (*set_bypass)(bool bypass);
  // At the first dlopen: the objects that the program started with.
  std::atomic<int> startup_objects;
  std::atomic<bool> deep_bound;  // The program has opened something with RTLD_DEEPBIND.
};

struct Wrapper {
  const char* name;
  void* function;
  bool always;  // What it records must stay true while the others are bypassed.
};

struct Port {
  const char* abi;
  void (*connect)(Front& front);
  const Wrapper* (*find)(const char* name);  // Null if there is none.
  // The program is about to get the address of an MPI function that is not a wrapper.
  void (*before_lookup)(const char* name);
  void (*before_load)(bool deep_bound);
  // These two work whatever the MPI, and without connect().
  void (*hide_missing_calls)(const Front& front);
  // Says once in a job why there is no progress.
  void (*explain)(const char* reason);
  // For a benchmark, while the thread is stopped: whether its calls are wrapped. A call before
  // MPI_Init leaves the thread level, and the thread, to the program.
  void (*use_wrappers)(bool wrapped);
};

}  // namespace overlap::loader

// Null if `revision` is not this library's kPortRevision.
extern "C" [[gnu::visibility("default")]] const overlap::loader::Port* progress_private_port(
    const char* revision);
