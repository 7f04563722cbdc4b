// What the rules share. A rule is what a wrapper does around one family of MPI calls: its apply()
// gets the call, ready to run, and the call's arguments. rules.cmake assigns them.
#pragma once

#include <climits>
#include <tuple>

#include "progress/wrappers/call.hpp"

namespace overlap::progress {

// For calls that programs make in a loop.
struct Poll : Plain {
  static bool is_fast(Tracker&, auto...) { return true; }
};

// Counts from the end if `position` is negative.
template <int position>
auto argument(auto... arguments) {
  constexpr int kCount = sizeof...(arguments);
  return std::get<(position + kCount) % kCount>(std::tuple{arguments...});
}

[[gnu::always_inline]] inline bool is_large(MPI_Count count, MPI_Datatype type) {
  if (type != this_thread.type) [[unlikely]] {
    // MPI itself reports a bad datatype, and only once.
    if (count <= 0 || type == MPI_DATATYPE_NULL) return false;
    int bytes = 0;
    if (PMPI_Type_size(type, &bytes) != MPI_SUCCESS) return false;
    this_thread.type = type;
    this_thread.type_bytes = bytes == MPI_UNDEFINED ? INT_MAX : bytes;
  }
  return std::min<MPI_Count>(count, INT_MAX) * this_thread.type_bytes >= kLargeBytes;
}

// Without asking MPI, and so false for a datatype other than the last.
[[gnu::always_inline]] inline bool known_to_be_small(MPI_Count count, MPI_Datatype type) {
  return type == this_thread.type && !is_large(count, type);
}

// MPI gives a freed datatype's handle to the next one.
struct CommitType {
  static int apply(Tracker&, auto call, MPI_Datatype*) {
    this_thread.type = {};
    return call();
  }
};

// Says whom the present call may wait for, to be rung if it does. The caller has the mutex.
[[gnu::always_inline]] inline void awaits(Tracker& tracker, const Awaited& awaited) {
  if (!wrappers.sees_turns) [[unlikely]] {
    return tracker.for_each_peer(awaited, Waiter::knock_unasked);
  }
  this_thread.awaited = awaited;
  this_thread.awaits = true;
  // A wait for requests may be a loop of tests, and ends when one of them completes.
  if (!awaited.requests) this_thread.waiter.begin();
}

}  // namespace overlap::progress
