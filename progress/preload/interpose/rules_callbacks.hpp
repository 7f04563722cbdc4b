// Rules for the calls through which the program hands MPI its own functions. Those run only on its
// own threads, unless it asked for MPI_THREAD_MULTIPLE.
#pragma once

#include "progress/preload/interpose/bypass.hpp"
#include "progress/preload/interpose/handlers.hpp"
#include "progress/preload/interpose/rules.hpp"

namespace overlap::preload {

using ObjectKind = Destructors::Kind;

template <ObjectKind kind>
struct SetAttribute {
  static int apply(Traffic& traffic, auto call, auto object, auto...) {
    const int result = call();
    if (result == MPI_SUCCESS && !layer.program_is_threaded) traffic.destructors.mark<kind>(object);
    return result;
  }
};

template <ObjectKind kind>
struct FreeObject {
  static int apply(Traffic& traffic, auto call, auto* object) {
    // MPI itself reports a bad handle, and only once.
    bool valid = object != nullptr;
    if constexpr (kind == ObjectKind::comm) {
      valid = valid && *object != MPI_COMM_NULL && *object != MPI_COMM_WORLD &&
              *object != MPI_COMM_SELF;
    } else {
      valid = valid && *object != MPI_DATATYPE_NULL;
    }
    if (valid && !layer.program_is_threaded) traffic.destructors.before_free<kind>(*object);
    return call();
  }
};

struct CreateHandler : Plain {
  template <class Handle>
  static void adjust(void (*&handler)(Handle*, int*, ...), MPI_Errhandler*) {
    if (handler == nullptr || layer.program_is_threaded) return;
    if (auto* stand_in = Handlers<Handle>::stand_in_for(handler)) {
      handler = stand_in;
    } else {
      layer.runtime->retire(progress::Cause::program, "the program has too many error handlers");
    }
  }
};

// PostReduction keeps the thread away from the operation, if it sees the reduction.
struct CreateOp {
  static int apply(Traffic&, auto call, auto...) {
    before_user_op();
    return call();
  }
};

}  // namespace overlap::preload
