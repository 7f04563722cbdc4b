// Rules for the calls that begin and end MPI, or a session.
#pragma once

#include "progress/wrappers/rules.hpp"

namespace overlap::progress {

struct Initialize : Ungated {
  static int pass(auto* init, int* argc, char*** argv) {
    return wrappers.lifecycle->initialize(argc, argv, {}, nullptr,
                                          [=] { return init(argc, argv); });
  }
  static int pass(auto* init, int* argc, char*** argv, int asked, int* provided) {
    return wrappers.lifecycle->initialize(argc, argv, asked, provided,
                                          [=] { return init(argc, argv, asked, provided); });
  }
};

// An attribute on MPI_COMM_SELF would stop the thread too late: MPICH has switched its locks off by
// then.
struct Finalize : Ungated {
  static int pass(auto* finalize) { return wrappers.lifecycle->finalize(finalize); }
};

struct QueryThread : Ungated {
  static int pass(auto* query, int* level) {
    const int result = query(level);
    if (result == MPI_SUCCESS) *level = std::min(*level, wrappers.lifecycle->visible_level());
    return result;
  }
};

struct Abort : Ungated {
  static int pass(auto* abort, MPI_Comm comm, int status) {
    wrappers.lifecycle->before_exit();
    const Nested nested;
    return abort(comm, status);
  }
};

// Only at a session's end is it likely that no MPI_Init will follow.
struct EndSession : Plain {
  static void adjust(auto...) {
    wrappers.lifecycle->explain("the program uses only MPI sessions, which get no progress thread");
  }
};

}  // namespace overlap::progress
