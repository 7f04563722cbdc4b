// Rules for one-sided calls. Any of them may wait for its target, whatever the standard says.
#pragma once

#include "progress/wrappers/rules_messages.hpp"

namespace overlap::progress {

struct CreateWindow {
  static int apply(Tracker& tracker, auto call, auto... arguments) {
    const int result = call();
    const std::lock_guard lock{tracker.mutex};
    if (result == MPI_SUCCESS) tracker.add_window(*argument<-1>(arguments...));
    return result;
  }
};

struct FreeWindow {
  static int apply(Tracker& tracker, auto call, MPI_Win* window) {
    if (window != nullptr) {
      const std::lock_guard lock{tracker.mutex};
      tracker.remove_window(*window);
    }
    return call();
  }
};

// Returns the target if it is on this node, and notes whether operations are left for it.
[[gnu::always_inline]] inline Peer* awaits_target(Tracker& tracker, MPI_Win handle, int rank,
                                                  bool accessed) {
  const std::lock_guard lock{tracker.mutex};
  LocalMembers* const window = tracker.window(handle);
  LocalMembers::Member* const target = window != nullptr ? window->find(rank) : nullptr;
  if (target == nullptr) return nullptr;
  target->accessed = accessed;
  awaits(tracker, {.peers = {target->peer}, .need = Need::one_sided});
  return target->peer;
}

inline void mark_all(Tracker& tracker, MPI_Win handle, bool accessed) {
  const std::lock_guard lock{tracker.mutex};
  if (LocalMembers* window = tracker.window(handle)) {
    for (LocalMembers::Member& member : window->members) member.accessed = accessed;
  }
}

template <int rank_position>
struct Access {
  static int apply(Tracker& tracker, auto call, auto... arguments) {
    awaits_target(tracker, argument<-1>(arguments...), argument<rank_position>(arguments...), true);
    return call();
  }
};

template <int rank_position>
struct PostAccess {
  static int apply(Tracker& tracker, auto call, auto... arguments) {
    Peer* const target = awaits_target(tracker, argument<-2>(arguments...),
                                       argument<rank_position>(arguments...), true);
    // A window that has ranks on other nodes keeps the thread alert by itself.
    return posting(tracker, call, argument<-1>(arguments...), [&] {
      return Operation{target, Need::one_sided};
    });
  }
};

// `at_target`: the operations are complete there too, so the next flush waits for none of them.
template <bool at_target>
struct Flush {
  static int apply(Tracker& tracker, auto call, int rank, MPI_Win handle) {
    awaits_target(tracker, handle, rank, !at_target);
    return call();
  }
  static int apply(Tracker& tracker, auto call, MPI_Win handle) {
    {
      const std::lock_guard lock{tracker.mutex};
      awaits(tracker, {.window = tracker.window(handle)});
    }
    const int result = call();
    if (at_target) mark_all(tracker, handle, false);
    return result;
  }
};

struct Lock {
  static int apply(Tracker& tracker, auto call, int, int rank, int, MPI_Win handle) {
    return Flush<false>::apply(tracker, call, rank, handle);
  }
};

// Locking or unlocking all may need an answer from each.
struct LockAll {
  static int apply(Tracker& tracker, auto call, auto... arguments) {
    mark_all(tracker, argument<-1>(arguments...), true);
    return Flush<true>::apply(tracker, call, argument<-1>(arguments...));
  }
};

// The targets' programs take part, so waking their threads would not end it sooner.
struct Fence {
  static int apply(Tracker& tracker, auto call, int, MPI_Win handle) {
    mark_all(tracker, handle, false);
    return call();
  }
};

}  // namespace overlap::progress
