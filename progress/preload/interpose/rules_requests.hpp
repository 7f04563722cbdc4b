// Rules for the calls that start, complete and free requests.
#pragma once

#include "progress/preload/interpose/rules.hpp"

namespace overlap::preload {

// A copy of a call's handles, which MPI may overwrite.
class Handles {
 public:
  Handles(const MPI_Request* requests, int count) : copy{requests, requests + count, &memory_} {}

 private:
  std::array<std::byte, 64 * sizeof(MPI_Request)> stack_;
  std::pmr::monotonic_buffer_resource memory_{stack_.data(), stack_.size()};

 public:
  const std::pmr::vector<MPI_Request> copy;
};

struct StartAll {
  static int apply(Traffic& traffic, auto call, int count, MPI_Request* requests) {
    std::unique_lock lock{traffic.guard};
    if (traffic.requests.empty() || count <= 0 || requests == nullptr) {
      lock.unlock();
      return call();
    }
    const Handles before{requests, count};
    for (const MPI_Request& request : before.copy) traffic.requests.start(request);
    lock.unlock();
    // If one of them runs the program's own MPI_Op, the thread must be out before it begins.
    if (traffic.gate.held()) traffic.gate.await_thread();
    const int result = call();
    lock.lock();
    // Open MPI replaces a buffered send that is started again while it is still in flight.
    for (int i = 0; i < count; ++i) {
      if (requests[i] != before.copy[i]) traffic.requests.rename(before.copy[i], requests[i]);
    }
    return result;
  }
};

struct Start {
  static int apply(Traffic& traffic, auto call, MPI_Request* request) {
    return StartAll::apply(traffic, call, 1, request);
  }
};

struct FreeRequest : Completion {
  static int apply(Traffic& traffic, auto call, MPI_Request* request) {
    if (request != nullptr) {
      const std::lock_guard lock{traffic.guard};
      // It may still be in flight, with nothing to show when it ends.
      if (traffic.requests.forget(*request)) traffic.workload.post();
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
template <bool blocks>
int completing(Traffic& traffic, auto call, int count, MPI_Request* requests, auto finished) {
  std::unique_lock lock{traffic.guard};
  if (!traffic.requests.any_active() || count <= 0 || requests == nullptr) [[likely]] {
    lock.unlock();
    return call();
  }
  const Handles handles{requests, count};
  const auto& before = handles.copy;
  const Requests::Serial serial = traffic.requests.serial();
  Waiter waiter;
  if (blocks) {
    traffic.requests.for_each_dependence(before,
                                         [&](const Dependence& on) { traffic.ask(on, waiter); });
  }
  const FileRequests::Claim claim{traffic.files, before, blocks};
  lock.unlock();
  const int result = call();
  lock.lock();
  waiter.end();
  if (result == MPI_SUCCESS) {
    const Finished done = finished();
    for (int i = 0; i < done.count; ++i) {
      traffic.requests.complete(before[done.positions != nullptr ? done.positions[i] : i], serial);
    }
    if (done.count <= 0) traffic.ring_targets_now_and_then();
  } else {
    for (int i = 0; i < count; ++i) {
      if (requests[i] != before[i]) traffic.requests.complete(before[i], serial);
    }
  }
  return result;
}

// A wait is fast if no request is tracked.
struct Waiting : Completion {
  static bool is_fast(Traffic& traffic, auto...) { return !traffic.requests.any_active(); }
};

// So is a test, and also one of a single request whose handle will show that it has completed.
struct Testing : Completion {
  static bool is_fast(Traffic& traffic, int count, MPI_Request* requests, auto...) {
    return (count == 1 || !traffic.requests.any_active()) && count > 0 && requests != nullptr &&
           traffic.requests.all_simple();
  }
  static int apply_fast(Traffic& traffic, auto call, int, MPI_Request* requests, auto...) {
    MPI_Request before = *requests;
    const int result = call();
    if (*requests != before) [[unlikely]] {
      traffic.requests.complete(before, traffic.requests.serial());
    }
    return result;
  }
};

struct WaitAll : Waiting {
  static int apply(Traffic& traffic, auto call, int count, MPI_Request* requests, MPI_Status*) {
    return completing<true>(traffic, call, count, requests, [=] { return Finished{count}; });
  }
};

struct Wait : Waiting {
  static int apply(Traffic& traffic, auto call, MPI_Request* request, MPI_Status* status) {
    return WaitAll::apply(traffic, call, 1, request, status);
  }
};

struct WaitAny : Waiting {
  static int apply(Traffic& traffic, auto call, int count, MPI_Request* requests, int* position,
                   MPI_Status*) {
    return completing<true>(traffic, call, count, requests, [=] {
      return Finished{*position >= 0 ? 1 : 0, position};
    });
  }
};

struct TestAll : Testing {
  static int apply(Traffic& traffic, auto call, int count, MPI_Request* requests, int* done,
                   MPI_Status*) {
    return completing<false>(traffic, call, count, requests,
                             [=] { return Finished{*done != 0 ? count : 0}; });
  }
};

struct Test : Completion {
  static bool is_fast(Traffic& traffic, MPI_Request* request, auto...) {
    return Testing::is_fast(traffic, 1, request);
  }
  static int apply_fast(Traffic& traffic, auto call, MPI_Request* request, auto...) {
    return Testing::apply_fast(traffic, call, 1, request);
  }
  static int apply(Traffic& traffic, auto call, MPI_Request* request, int* done,
                   MPI_Status* status) {
    return TestAll::apply(traffic, call, 1, request, done, status);
  }
};

struct TestAny : Testing {
  static int apply(Traffic& traffic, auto call, int count, MPI_Request* requests, int* position,
                   int* done, MPI_Status*) {
    return completing<false>(traffic, call, count, requests, [=] {
      return Finished{*done != 0 && *position >= 0 ? 1 : 0, position};
    });
  }
};

template <bool blocks>
struct Some : std::conditional_t<blocks, Waiting, Testing> {
  static int apply(Traffic& traffic, auto call, int count, MPI_Request* requests, int* done,
                   int* positions, MPI_Status*) {
    return completing<blocks>(traffic, call, count, requests, [=] {
      return Finished{*done, positions};
    });
  }
};

}  // namespace overlap::preload
