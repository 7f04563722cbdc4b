// Keeps the program's attribute destructors off the thread.
//
// MPI runs those of a freed communicator or datatype when its last operation ends, on whichever
// thread polls. So the thread is held from the free until an attribute of ours is destroyed too.
#pragma once

#include <mpi.h>

#include <atomic>
#include <mutex>

#include "progress/thread/sleeper.hpp"

namespace overlap::progress {

class Destructors {
 public:
  Destructors(Gate& gate, Sleeper& sleeper) : gate_{gate}, sleeper_{sleeper} {}

  // Each is for an MPI_Comm or an MPI_Datatype. They are the same type on some MPIs, hence `Kind`.
  enum class Kind { comm, type };
  template <Kind kind>
  using Handle = std::conditional_t<kind == Kind::comm, MPI_Comm, MPI_Datatype>;

  // The program has set an attribute. Copies of the object inherit the mark.
  template <Kind kind>
  void mark(Handle<kind> object);
  // It sets attributes in a way that the wrappers do not see, as Fortran does.
  void mark_all(Kind kind) { of(kind).all_marked = true; }
  template <Kind kind>
  void before_free(Handle<kind> object);

 private:
  struct Keys {
    std::once_flag made;
    int key = MPI_KEYVAL_INVALID;
    // Both only spare the look at objects that cannot have a destructor.
    std::atomic<bool> any_marked{false}, all_marked{false};
  };
  Keys& of(Kind kind) { return keys_[static_cast<int>(kind)]; }
  template <Kind kind>
  Keys& made_keys();

  Gate& gate_;
  Sleeper& sleeper_;
  Keys keys_[2];
};

}  // namespace overlap::progress
