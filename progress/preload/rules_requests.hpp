// Rules for the calls that start, complete and free requests.
#pragma once

#include "progress/preload/rules.hpp"

namespace overlap::preload {

struct StartAll {
  static int apply(Traffic& traffic, auto call, int count, MPI_Request* requests) {
    if (requests == nullptr) return call();
    {
      const std::lock_guard lock{traffic.guard};
      if (!traffic.requests.empty()) {
        for (int i = 0; i < count; ++i) traffic.requests.start(requests[i]);
      }
    }
    // If one of them runs the program's own MPI_Op, the thread must be out before it begins.
    if (traffic.gate.held()) traffic.gate.await_thread();
    return call();
  }
};

struct Start {
  static int apply(Traffic& traffic, auto call, MPI_Request* request) {
    return StartAll::apply(traffic, call, 1, request);
  }
};

struct FreeRequest {
  static int apply(Traffic& traffic, auto call, MPI_Request* request) {
    if (request != nullptr) {
      const std::lock_guard lock{traffic.guard};
      traffic.requests.forget(*request);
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
  // MPI overwrites the handles of the requests that it frees.
  std::array<std::byte, 64 * sizeof(MPI_Request)> stack;
  std::pmr::monotonic_buffer_resource memory{stack.data(), stack.size()};
  const std::pmr::vector<MPI_Request> before(requests, requests + count, &memory);
  const Requests::Serial serial = traffic.requests.serial();
  Plea plea;
  if (blocks) traffic.requests.ask(before, plea);
  lock.unlock();
  const int result = call();
  lock.lock();
  plea.end();
  if (result == MPI_SUCCESS) {
    const Finished done = finished();
    for (int i = 0; i < done.count; ++i) {
      traffic.requests.complete(before[done.positions != nullptr ? done.positions[i] : i], serial);
    }
    if (done.count <= 0) traffic.nudge_targets_now_and_then();
  } else {
    for (int i = 0; i < count; ++i) {
      if (requests[i] != before[i]) traffic.requests.complete(before[i], serial);
    }
  }
  return result;
}

struct WaitAll {
  static int apply(Traffic& traffic, auto call, int count, MPI_Request* requests, MPI_Status*) {
    return completing<true>(traffic, call, count, requests, [=] { return Finished{count}; });
  }
};

struct Wait {
  static int apply(Traffic& traffic, auto call, MPI_Request* request, MPI_Status* status) {
    return WaitAll::apply(traffic, call, 1, request, status);
  }
};

struct WaitAny {
  static int apply(Traffic& traffic, auto call, int count, MPI_Request* requests, int* position,
                   MPI_Status*) {
    return completing<true>(traffic, call, count, requests, [=] {
      return Finished{*position >= 0 ? 1 : 0, position};
    });
  }
};

struct TestAll {
  static int apply(Traffic& traffic, auto call, int count, MPI_Request* requests, int* done,
                   MPI_Status*) {
    return completing<false>(traffic, call, count, requests,
                             [=] { return Finished{*done != 0 ? count : 0}; });
  }
};

struct Test {
  static int apply(Traffic& traffic, auto call, MPI_Request* request, int* done,
                   MPI_Status* status) {
    return TestAll::apply(traffic, call, 1, request, done, status);
  }
};

struct TestAny {
  static int apply(Traffic& traffic, auto call, int count, MPI_Request* requests, int* position,
                   int* done, MPI_Status*) {
    return completing<false>(traffic, call, count, requests, [=] {
      return Finished{*done != 0 && *position >= 0 ? 1 : 0, position};
    });
  }
};

template <bool blocks>
struct Some {
  static int apply(Traffic& traffic, auto call, int count, MPI_Request* requests, int* done,
                   int* positions, MPI_Status*) {
    return completing<blocks>(traffic, call, count, requests, [=] {
      return Finished{*done, positions};
    });
  }
};

}  // namespace overlap::preload
