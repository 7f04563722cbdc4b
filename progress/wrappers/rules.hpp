// The rules for calls that leave nothing in flight, and what all rules share.
#pragma once

#include <climits>
#include <tuple>

#include "progress/wrappers/call.hpp"

namespace overlap::progress {

// Where some parameters are among a function's. generate.cmake fills it in.
struct Shape {
  int rank = -1, source = -1, comm = -1, window = -1, type = -1, op = -1, flag = -1;
};

// Counts from the end if `position` is negative.
template <int position>
[[gnu::always_inline]] inline auto argument(auto... arguments) {
  constexpr int kCount = sizeof...(arguments);
  return std::get<(position + kCount) % kCount>(std::tuple{arguments...});
}

struct Quick : Plain {
  static constexpr bool is_usual(auto...) { return true; }
};

template <Role role>
struct As : Plain {
  static constexpr Role kRole = role;
};

// For a call that may wait. It notes the ranks that it names, which are the first to be rung.
template <Shape at>
struct Names : Plain {
  static constexpr bool kNames = (at.rank >= 0 || at.source >= 0) && at.comm + at.window > -2;

  [[gnu::always_inline]] static GroupId group(auto... arguments) {
    return {handle_of(argument<std::max(at.comm, at.window)>(arguments...)), at.window >= 0};
  }
  [[gnu::always_inline]] static bool is_usual(auto... arguments) {
    // Even a small transfer may be in a GPU's memory, whose context the thread must then have.
    if (at.type >= 0 && RankState::gpu_is_loaded()) return false;
    if constexpr (kNames) return Neighbours::knows(group(arguments...));
    return true;
  }
  [[gnu::always_inline]] static int apply(Caller& caller, auto call, auto... arguments) {
    if constexpr (kNames) {
      const std::uint32_t key = group(arguments...).key();
      caller.address({key, argument<std::max(at.rank, at.source)>(arguments...)});
      if (at.rank >= 0 && at.source >= 0) caller.address({key, rank(arguments...)}, 1);
    }
    const int result = call();
    if constexpr (at.flag >= 0) {
      if (result != MPI_SUCCESS || *argument<at.flag>(arguments...) != 0) {
        if (this_thread.heap->waiter.has_begun()) this_thread.unfinished |= ThreadState::kEndsWait;
      }
    }
    return result;
  }
  static int track(Rank& own, auto call, auto... arguments) {
    if constexpr (kNames) {
      if (const Nested ours; !Neighbours::knows(group(arguments...))) {
        own.neighbours.learn(group(arguments...));
      }
    }
    return call();
  }
  [[gnu::always_inline]] static int rank(auto... arguments) {
    return argument<(at.rank >= 0 ? at.rank : at.source)>(arguments...);
  }
};

struct CreateWindow : Plain {
  static int track(Rank& own, auto call, auto... arguments) {
    const int result = call();
    if (result != MPI_SUCCESS) return result;
    const Nested ours;
    const GroupId window{handle_of(*argument<-1>(arguments...)), true};
    own.tracker.add_window(window.handle, own.neighbours.may_be_elsewhere(window, MPI_ANY_SOURCE));
    return result;
  }
};

struct FreeWindow : Plain {
  static int track(Rank& own, auto call, MPI_Win* window) {
    if (window != nullptr) {
      own.tracker.remove_window(handle_of(*window));
      own.neighbours.forget({handle_of(*window), true});
    }
    return call();
  }
};

}  // namespace overlap::progress
