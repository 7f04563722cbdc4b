// Rules for the calls through which the program hands MPI its own functions. Those run only on its
// own threads.
#pragma once

#include "progress/wrappers/rules.hpp"

namespace overlap::progress {

using ObjectKind = Destructors::Kind;

template <ObjectKind kind>
struct SetAttribute {
  static bool matters_in_callback(Tracker& tracker, auto, int key, auto) {
    return key != tracker.neighbours.key();
  }
  static int apply(Tracker& tracker, auto call, auto object, auto...) {
    const int result = call();
    const Nested ours;
    if (result == MPI_SUCCESS) tracker.destructors.mark<kind>(object);
    return result;
  }
};

template <ObjectKind kind>
struct FreeObject {
  static bool matters_in_callback(auto&&...) { return true; }
  static int apply(Tracker& tracker, auto call, auto* object) {
    // MPI itself reports a bad handle, and only once.
    bool valid = object != nullptr;
    if constexpr (kind == ObjectKind::comm) {
      valid = valid && *object != MPI_COMM_NULL && *object != MPI_COMM_WORLD &&
              *object != MPI_COMM_SELF;
    } else {
      valid = valid && *object != MPI_DATATYPE_NULL;
    }
    if (const Nested ours; valid) tracker.destructors.before_free<kind>(*object);
    return call();
  }
};

struct CreateHandler : Plain {
  template <class Handle>
  static void adjust(void (*&handler)(Handle*, int*, ...), MPI_Errhandler*) {
    if (wrappers.tracker.load() != nullptr && !this_thread.in_file_call) {
      handler = Handlers<Handle>::stand_in_for(handler);
    }
  }
};

struct SetHandler : Plain {
  static void adjust(MPI_Comm comm, MPI_Errhandler) {
    if (comm == MPI_COMM_SELF) wrappers.self_has_handler = true;
  }
};

// Post keeps the thread away from the operation, if it knows the reduction.
struct CreateOp : Plain {
  static void adjust(auto...) { wrappers.has_user_op = true; }
};

struct RunsInEveryPoll : Plain {
  static void adjust(auto...) { keep_thread_off("the program has MPI poll a function of its own"); }
};

}  // namespace overlap::progress
