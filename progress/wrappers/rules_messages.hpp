// Rules for point-to-point and collective calls, and for file access.
#pragma once

#include "progress/wrappers/rules.hpp"

namespace overlap::progress {

template <Need need>
struct FastIfSmall {
  static bool is_fast(Tracker&, const void*, MPI_Count count, MPI_Datatype type, auto...) {
    return need != Need::synchronous && known_to_be_small(count, type);
  }
  static bool needs_peer(MPI_Count count, MPI_Datatype type, int rank) {
    return rank != MPI_PROC_NULL && (need == Need::synchronous || is_large(count, type));
  }
};

template <Need need>
struct Transfer : FastIfSmall<need> {
  static int apply(Tracker& tracker, auto call, const void*, MPI_Count count, MPI_Datatype type,
                   int rank, int, MPI_Comm comm, auto...) {
    if (Transfer::needs_peer(count, type, rank)) {
      const std::lock_guard lock{tracker.mutex};
      const Operation operation = tracker.message(need, rank, comm);
      awaits(tracker, {.peers = {operation.peer}, .need = need, .any_peer = operation.any_peer});
    }
    return call();
  }
};

struct Exchange {
  static int apply(Tracker& tracker, auto call, const void*, MPI_Count send_count,
                   MPI_Datatype send_type, int to, int, void*, MPI_Count receive_count,
                   MPI_Datatype receive_type, int from, int, MPI_Comm comm, MPI_Status*) {
    if (is_large(send_count, send_type) || is_large(receive_count, receive_type)) {
      const std::lock_guard lock{tracker.mutex};
      const Operation in = tracker.message(Need::message, from, comm);
      awaits(tracker, {.peers = {in.peer, tracker.message(Need::message, to, comm).peer},
                       .any_peer = in.any_peer});
    }
    return call();
  }
};

struct ExchangeInPlace {
  static int apply(Tracker& tracker, auto call, void* buffer, MPI_Count count, MPI_Datatype type,
                   int to, int send_tag, int from, int receive_tag, MPI_Comm comm,
                   MPI_Status* status) {
    return Exchange::apply(tracker, call, buffer, count, type, to, send_tag, buffer, count, type,
                           from, receive_tag, comm, status);
  }
};

// For calls whose arguments do not name the rank that they wait for.
struct AwaitAnyone {
  static int apply(Tracker& tracker, auto call, auto...) {
    {
      const std::lock_guard lock{tracker.mutex};
      awaits(tracker, {.any_peer = true});
    }
    return call();
  }
};

struct ReceiveMatched {
  static int apply(Tracker& tracker, auto call, void*, MPI_Count count, MPI_Datatype type,
                   auto...) {
    return is_large(count, type) ? AwaitAnyone::apply(tracker, call) : call();
  }
};

// Nothing shows when a buffered message has left.
struct SendBuffered {
  static int apply(Tracker& tracker, auto call, const void*, MPI_Count count, MPI_Datatype type,
                   auto...) {
    if (is_large(count, type)) {
      const std::lock_guard lock{tracker.mutex};
      tracker.add_untracked(tracker.with_anyone());
    }
    return call();
  }
};

// `describe` gives the Operation, under the mutex.
int posting(Tracker& tracker, auto call, const MPI_Request* request, auto describe) {
  const int result = call();
  if (result != MPI_SUCCESS) return result;
  const std::lock_guard lock{tracker.mutex};
  tracker.requests.add(handle_of(*request), describe());
  tracker.publish();
  return result;
}

template <Need need, bool persistent>
struct PostTransfer : FastIfSmall<need> {
  static int apply(Tracker& tracker, auto call, const void*, MPI_Count count, MPI_Datatype type,
                   int rank, int, MPI_Comm comm, MPI_Request* request) {
    if (!PostTransfer::needs_peer(count, type, rank)) return call();
    return posting(tracker, call, request, [&] {
      Operation operation = tracker.message(need, rank, comm);
      operation.persistent = persistent;
      return operation;
    });
  }
};

// For operations with no single peer. A reduction gives the position of its MPI_Op.
template <bool persistent, int op_position = -1>
struct Post {
  // Others may be the MPI's own, which it completes unseen.
  static bool matters_in_callback(Tracker& tracker, auto... arguments) {
    if constexpr (op_position >= 0)
      return !tracker.is_predefined(argument<op_position>(arguments...));
    return false;
  }
  static int apply(Tracker& tracker, auto call, auto... arguments) {
    Operation operation = tracker.with_anyone();
    operation.persistent = persistent;
    if constexpr (op_position >= 0) {
      operation.runs_user_code = !tracker.is_predefined(argument<op_position>(arguments...));
    }
    return posting(tracker, call, argument<-1>(arguments...), [&] { return operation; });
  }
};

// Open MPI advances these in any poll. MPICH advances a collective one only in a test of that very
// request, in stages that all ranks must take in one order, so that is left to the program.
struct PostFileAccess {
  static int apply(Tracker& tracker, auto call, auto... arguments) {
    return posting(tracker, call, argument<-1>(arguments...), [&] {
      Operation operation = tracker.with_anyone();
      operation.may_be_asked = false;
      return operation;
    });
  }
};

}  // namespace overlap::progress
