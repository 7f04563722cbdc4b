// Rules for one-sided calls.
#pragma once

#include "progress/preload/interpose/rules.hpp"

namespace overlap::preload {

template <Flavor flavor>
struct CreateWindow {
  static int apply(Traffic& traffic, auto call, auto... arguments) {
    const int result = call();
    if (result == MPI_SUCCESS) {
      MPI_Win window = *argument<-1>(arguments...);
      const std::lock_guard lock{traffic.guard};
      traffic.windows.add(window, flavor, traffic.neighbours.roster(window));
    }
    return result;
  }
};

struct FreeWindow {
  static int apply(Traffic& traffic, auto call, MPI_Win* window) {
    if (window != nullptr) {
      const std::lock_guard lock{traffic.guard};
      traffic.windows.remove(*window);
    }
    return call();
  }
};

int on_window(Traffic& traffic, auto call, MPI_Win handle, auto ask) {
  return waiting(traffic, call, [=, &traffic](Waiter& waiter) {
    if (Window* window = traffic.windows.find(handle)) ask(*window, waiter);
  });
}

// In place of the position of a count, which the datatype follows.
inline constexpr int kOneElement = 0;

template <Kinds kinds, int count_position>
[[gnu::always_inline]] inline Kinds with_size(auto... arguments) {
  if constexpr (count_position == kOneElement) {
    return kinds;
  } else {
    const MPI_Count bytes = bytes_of(argument<count_position>(arguments...),
                                     argument<count_position + 1>(arguments...));
    return bytes >= kLargeBytes ? kinds | kLarge : kinds;
  }
}

template <Kinds kinds, int count_position, int rank_position>
struct Access {
  static int apply(Traffic& traffic, auto call, auto... arguments) {
    const Kinds sized = with_size<kinds, count_position>(arguments...);
    const int rank = argument<rank_position>(arguments...);
    return on_window(
        traffic, call, argument<-1>(arguments...),
        [=](Window& window, Waiter& waiter) { window.access(rank, sized, false, waiter); });
  }
};

template <Kinds kinds, int count_position, int rank_position>
struct PostAccess {
  static int apply(Traffic& traffic, auto call, auto... arguments) {
    const Kinds sized = with_size<kinds, count_position>(arguments...);
    Operation operation{.on = {}, .urgent = (sized & kLarge) != 0};
    const int result =
        on_window(traffic, call, argument<-2>(arguments...), [&](Window& window, Waiter& waiter) {
          operation.on = window.access(argument<rank_position>(arguments...), sized, true, waiter);
        });
    if (result == MPI_SUCCESS) {
      const std::lock_guard lock{traffic.guard};
      traffic.requests.add(*argument<-1>(arguments...), operation);
    }
    return result;
  }
};

template <Step step>
struct Synchronize {
  static int apply(Traffic& traffic, auto call, int rank, MPI_Win handle) {
    return on_window(traffic, call, handle, [=](Window& window, Waiter& waiter) {
      window.synchronize(step, rank, waiter);
    });
  }
  static int apply(Traffic& traffic, auto call, MPI_Win handle) {
    return on_window(traffic, call, handle,
                     [](Window& window, Waiter& waiter) { window.synchronize_all(step, waiter); });
  }
};

inline int locking(Traffic& traffic, auto call, int assertions, auto... target) {
  return (assertions & MPI_MODE_NOCHECK) != 0
             ? Synchronize<Step::lock_nocheck>::apply(traffic, call, target...)
             : Synchronize<Step::lock>::apply(traffic, call, target...);
}

struct Lock {
  static int apply(Traffic& traffic, auto call, int, int rank, int assertions, MPI_Win handle) {
    return locking(traffic, call, assertions, rank, handle);
  }
};

struct LockAll {
  static int apply(Traffic& traffic, auto call, int assertions, MPI_Win handle) {
    return locking(traffic, call, assertions, handle);
  }
};

struct Fence {
  static int apply(Traffic& traffic, auto call, int, MPI_Win handle) {
    return on_window(traffic, call, handle, [](Window& window, Waiter&) { window.settle_all(); });
  }
};

}  // namespace overlap::preload
