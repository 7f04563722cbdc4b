// Rules for point-to-point and collective calls.
#pragma once

#include "progress/preload/rules.hpp"

namespace overlap::preload {

template <Direction direction>
bool needs_peer(MPI_Count bytes) {
  return direction == Direction::synchronous || bytes >= kLargeBytes;
}

template <Direction direction>
struct QuickIfSmall {
  static bool is_quick(Traffic&, const void*, MPI_Count count, MPI_Datatype type, auto...) {
    return direction != Direction::synchronous && known_to_be_small(count, type);
  }
};

template <Direction direction>
struct Transfer : QuickIfSmall<direction> {
  static int apply(Traffic& traffic, auto call, const void*, MPI_Count count, MPI_Datatype type,
                   int rank, int, MPI_Comm comm, auto...) {
    const MPI_Count bytes = bytes_of(count, type);
    if (!needs_peer<direction>(bytes)) [[likely]] {
      return call();
    }
    return pleading(traffic, call, [=, &traffic](Plea& plea) {
      plea.ask(traffic.message(direction, bytes, rank, comm));
    });
  }
};

struct Exchange {
  static int apply(Traffic& traffic, auto call, const void*, MPI_Count send_count,
                   MPI_Datatype send_type, int to, int, void*, MPI_Count receive_count,
                   MPI_Datatype receive_type, int from, int, MPI_Comm comm, MPI_Status*) {
    const MPI_Count sent = bytes_of(send_count, send_type);
    const MPI_Count received = bytes_of(receive_count, receive_type);
    if (std::max(sent, received) < kLargeBytes) return call();
    return pleading(traffic, call, [=, &traffic](Plea& plea) {
      if (sent >= kLargeBytes) plea.ask(traffic.message(Direction::send, sent, to, comm));
      if (received >= kLargeBytes) {
        plea.ask(traffic.message(Direction::receive, received, from, comm));
      }
    });
  }
};

template <Direction direction, bool persistent>
struct PostTransfer : QuickIfSmall<direction> {
  static int apply(Traffic& traffic, auto call, const void*, MPI_Count count, MPI_Datatype type,
                   int rank, int, MPI_Comm comm, MPI_Request* request) {
    const int result = call();
    if (result != MPI_SUCCESS || rank == MPI_PROC_NULL) return result;
    const MPI_Count bytes = bytes_of(count, type);
    if (needs_peer<direction>(bytes)) {
      const std::lock_guard lock{traffic.guard};
      traffic.requests.add(*request, {traffic.message(direction, bytes, rank, comm), persistent});
    }
    return result;
  }
};

// For operations with no single peer. Each member's own thread moves those on.
inline int posting(Traffic& traffic, auto call, const Operation& operation, MPI_Request* request) {
  const int result = call();
  if (result == MPI_SUCCESS) {
    const std::lock_guard lock{traffic.guard};
    traffic.requests.add(*request, operation);
  }
  return result;
}

template <bool persistent>
struct Post {
  static int apply(Traffic& traffic, auto call, auto... arguments) {
    return posting(traffic, call, {{}, persistent}, argument<-1>(arguments...));
  }
};

template <int op_position, bool persistent>
struct PostReduction {
  static int apply(Traffic& traffic, auto call, auto... arguments) {
    const bool user = !traffic.is_predefined(argument<op_position>(arguments...));
    if (user) traffic.gate.hold();
    const int result =
        posting(traffic, call, {.on = {}, .persistent = persistent, .runs_user_code = user},
                argument<-1>(arguments...));
    if (user) traffic.gate.release();
    return result;
  }
};

}  // namespace overlap::preload
