// Rules for the calls that start, complete and free requests.
#pragma once

#include <memory>

#include "progress/wrappers/rules.hpp"

namespace overlap::progress {

// A copy of a call's handles, which MPI may overwrite.
class Handles {
 public:
  Handles(const MPI_Request* requests, int count) {
    if (count > std::ssize(few_)) many_.reset(new MPI_Request[count]);
    count == 1 ? void(few_[0] = *requests) : void(std::copy_n(requests, count, data()));
  }
  Requests::Handle operator[](int position) { return handle_of(data()[position]); }

 private:
  MPI_Request* data() { return many_ ? many_.get() : few_.data(); }

  std::array<MPI_Request, 64> few_;
  std::unique_ptr<MPI_Request[]> many_;
};

struct StartAll : Completion {
  static int apply(Tracker& tracker, auto call, int count, MPI_Request* requests) {
    if (count <= 0 || requests == nullptr) return call();
    Handles before{requests, count};
    const int result = call();
    const std::lock_guard lock{tracker.mutex};
    if (tracker.requests.empty()) return result;
    for (int i = 0; i < count; ++i) {
      // Open MPI replaces a buffered send that is started again while it is still in flight.
      const Requests::Handle after = handle_of(requests[i]);
      if (after != before[i]) tracker.requests.rename(before[i], after);
      tracker.requests.start(after);
    }
    tracker.publish();
    return result;
  }
};

struct Start : Completion {
  static int apply(Tracker& tracker, auto call, MPI_Request* request) {
    return StartAll::apply(tracker, call, 1, request);
  }
};

struct FreeRequest : Completion {
  static int apply(Tracker& tracker, auto call, MPI_Request* request) {
    if (request != nullptr) {
      const std::lock_guard lock{tracker.mutex};
      // It may still be in flight, with nothing to show when it ends.
      if (tracker.requests.forget(handle_of(*request)))
        tracker.add_untracked(tracker.with_anyone());
      tracker.publish();
    }
    return call();
  }
};

// The requests that a call completed.
struct Finished {
  int count;                       // May be MPI_UNDEFINED, which is negative.
  const int* positions = nullptr;  // Null for the first `count`.
};

// Runs a wait or a test. `finished` is asked only after it has succeeded.
int completing(Tracker& tracker, auto call, int count, MPI_Request* requests, auto finished) {
  std::unique_lock lock{tracker.mutex};
  if (tracker.requests.counts().active == 0 || count <= 0 || requests == nullptr) {
    lock.unlock();
    return call();
  }
  Handles before{requests, count};
  const Requests::Serial serial = tracker.requests.serial();
  if (!this_thread.is_progress_thread) awaits(tracker, {.requests = true});
  lock.unlock();
  const int result = call();
  const Finished done = result == MPI_SUCCESS ? finished() : Finished{count};
  if (done.count <= 0) return result;
  lock.lock();
  for (int i = 0; i < done.count; ++i) {
    const int position = done.positions != nullptr ? done.positions[i] : i;
    // After an error, only a changed handle shows that its request is over.
    if (result != MPI_SUCCESS && handle_of(requests[position]) == before[position]) continue;
    tracker.requests.complete(before[position], serial);
  }
  tracker.publish();
  this_thread.waiter.begin();
  return result;
}

// A wait or a test is fast if no request is tracked. Only the program changes that count.
struct Completing : Completion {
  static bool is_fast(Tracker& tracker, auto...) { return tracker.requests.counts().active == 0; }
};

struct WaitAll : Completing {
  static int apply(Tracker& tracker, auto call, int count, MPI_Request* requests, MPI_Status*) {
    return completing(tracker, call, count, requests, [=] { return Finished{count}; });
  }
};

struct WaitOne : Completing {
  static int apply(Tracker& tracker, auto call, MPI_Request* request, MPI_Status* status) {
    return WaitAll::apply(tracker, call, 1, request, status);
  }
};

struct WaitAny : Completing {
  static int apply(Tracker& tracker, auto call, int count, MPI_Request* requests, int* position,
                   MPI_Status*) {
    return completing(tracker, call, count, requests, [=] {
      return Finished{*position >= 0 ? 1 : 0, position};
    });
  }
};

struct TestAll : Completing {
  static int apply(Tracker& tracker, auto call, int count, MPI_Request* requests, int* done,
                   MPI_Status*) {
    return completing(tracker, call, count, requests,
                      [=] { return Finished{*done != 0 ? count : 0}; });
  }
};

struct Test : Completing {
  static int apply(Tracker& tracker, auto call, MPI_Request* request, int* done,
                   MPI_Status* status) {
    return TestAll::apply(tracker, call, 1, request, done, status);
  }
};

struct TestAny : Completing {
  static int apply(Tracker& tracker, auto call, int count, MPI_Request* requests, int* position,
                   int* done, MPI_Status*) {
    return completing(tracker, call, count, requests, [=] {
      return Finished{*done != 0 && *position >= 0 ? 1 : 0, position};
    });
  }
};

struct Some : Completing {
  static int apply(Tracker& tracker, auto call, int count, MPI_Request* requests, int* done,
                   int* positions, MPI_Status*) {
    return completing(tracker, call, count, requests, [=] { return Finished{*done, positions}; });
  }
};

}  // namespace overlap::progress
