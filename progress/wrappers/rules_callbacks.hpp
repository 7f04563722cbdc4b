// Rules for the calls through which the program hands MPI its own functions. Those run only on its
// own threads.
#pragma once

#include "progress/tracking/destructors.hpp"
#include "progress/wrappers/handlers.hpp"
#include "progress/wrappers/rules.hpp"

namespace overlap::progress {

using ObjectKind = Destructors::Kind;

struct AlsoInCallbacks : Plain {
  static bool matters_in_callback(auto...) {
    return !this_thread.runs_our_code && !this_thread.in_file_call;
  }
};

struct CreateTypeKey : AlsoInCallbacks {
  static int track(Rank&, auto call, auto...) {
    instance<Destructors>().expect_attributes(ObjectKind::type, false);
    return call();
  }
};

template <ObjectKind kind>
struct SetAttribute : AlsoInCallbacks {
  static int track(Rank&, auto call, auto object, auto...) {
    const int result = call();
    const Nested ours;
    if (result == MPI_SUCCESS) instance<Destructors>().mark<kind>(object);
    return result;
  }
};

template <Shape at>
struct CreateType : AlsoInCallbacks {
  static int track(Rank&, auto call, auto... arguments) {
    const int result = call();
    const MPI_Datatype part = argument<at.type>(arguments...);
    if (result == MPI_SUCCESS)
      instance<Destructors>().note_parts(*argument<-1>(arguments...), {&part, 1});
    return result;
  }
};

struct CreateStruct : AlsoInCallbacks {
  static int track(Rank&, auto call, auto count, auto, auto, auto* parts, MPI_Datatype* whole) {
    const int result = call();
    if (result == MPI_SUCCESS) instance<Destructors>().note_parts(*whole, {parts, parts + count});
    return result;
  }
};

template <ObjectKind kind>
struct FreeObject : AlsoInCallbacks {
  static int track(Rank& own, auto call, auto* object) {
    // MPI itself reports a bad handle, and only once.
    bool valid = object != nullptr;
    if constexpr (kind == ObjectKind::comm) {
      valid = valid && *object != MPI_COMM_NULL && *object != MPI_COMM_WORLD &&
              *object != MPI_COMM_SELF;
      if (valid) own.neighbours.forget({handle_of(*object), false});
    } else {
      valid = valid && *object != MPI_DATATYPE_NULL;
    }
    if (const Nested ours; valid) instance<Destructors>().before_free<kind>(*object);
    return call();
  }
};

struct CreateHandler : Plain {
  template <class Function>
  static void adjust(Function*& handler, auto...) {
    if (wrappers.rank.load() != nullptr && !this_thread.in_file_call) {
      handler = Handlers<Function>::stand_in_for(handler);
    }
  }
};

// Post keeps the thread away from the operation, if it knows the reduction.
struct CreateOp : Plain {
  static void adjust(auto...) { wrappers.has_user_op = true; }
};

struct RunsInEveryPoll : Plain {
  static void adjust(auto...) { keep_thread_off("the program has MPI poll a function of its own"); }
};

struct StartsOwnThread : Plain {
  static void adjust(auto...) { keep_thread_off("the program has started the MPI's own thread"); }
};

}  // namespace overlap::progress
