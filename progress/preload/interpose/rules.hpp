// What the rules share. A rule is what a wrapper does around one family of MPI calls: its apply()
// gets the call, ready to run, and the call's arguments. rules.cmake assigns them.
#pragma once

#include <climits>
#include <tuple>

#include "progress/preload/interpose/call.hpp"

namespace overlap::preload {

struct Plain {
  static auto apply(Traffic&, auto call, auto...) { return call(); }
};

// The same, for calls that programs make in a loop.
struct Poll : Plain {
  static bool is_fast(Traffic&, auto...) { return true; }
};

// Counts from the end if `position` is negative.
template <int position>
auto argument(auto... arguments) {
  constexpr int kCount = sizeof...(arguments);
  return std::get<(position + kCount) % kCount>(std::tuple{arguments...});
}

[[gnu::always_inline]] inline MPI_Count bytes_of(MPI_Count count, MPI_Datatype type) {
  if (type != this_thread.type) [[unlikely]] {
    // MPI itself reports a bad datatype, and only once.
    if (count <= 0 || type == MPI_DATATYPE_NULL) return 0;
    int bytes = 0;
    if (PMPI_Type_size(type, &bytes) != MPI_SUCCESS) return 0;
    this_thread.type = type;
    this_thread.type_bytes = bytes == MPI_UNDEFINED ? INT_MAX : bytes;
  }
  return std::min<MPI_Count>(count, INT_MAX) * this_thread.type_bytes;
}

// Without asking MPI, and so false for a datatype other than the last.
[[gnu::always_inline]] inline bool known_to_be_small(MPI_Count count, MPI_Datatype type) {
  return type == this_thread.type && bytes_of(count, type) < kLargeBytes;
}

// MPI gives a freed datatype's handle to the next one.
struct CommitType {
  static int apply(Traffic&, auto call, MPI_Datatype*) {
    this_thread.type = {};
    return call();
  }
};

// Runs `call` after `ask` has said whom it depends on.
int waiting(Traffic& traffic, auto call, auto ask) {
  Waiter waiter;
  {
    const std::lock_guard lock{traffic.guard};
    ask(waiter);
  }
  const int result = call();
  const std::lock_guard lock{traffic.guard};
  waiter.end();
  return result;
}

}  // namespace overlap::preload
