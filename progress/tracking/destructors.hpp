// Keeps the program's attribute destructors off the thread.
//
// MPI runs those of a communicator or datatype when nothing uses it any more. That is either inside
// the program's own free, of the object or of the last datatype that was made of it, or else at the
// end of an operation, on whichever thread polls. So the thread is paused from the last such free
// until an attribute of ours is destroyed too.
#pragma once

#include <mpi.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace overlap::progress {

class Destructors {
 public:
  // Each is for an MPI_Comm or an MPI_Datatype. They are the same type on some MPIs, hence `Kind`.
  enum class Kind { comm, type };
  template <Kind kind>
  using Handle = std::conditional_t<kind == Kind::comm, MPI_Comm, MPI_Datatype>;

  // The program has made a key, or it sets attributes in a way that the wrappers do not see.
  void expect_attributes(Kind kind, bool unseen);
  // The program has set an attribute. Copies of the object inherit the mark.
  template <Kind kind>
  void mark(Handle<kind> object);
  void note_parts(MPI_Datatype whole, std::span<const MPI_Datatype> parts);
  template <Kind kind>
  void before_free(Handle<kind> object);

 private:
  struct Keys {
    std::once_flag made;
    int key = MPI_KEYVAL_INVALID;
    // Both only spare the look at objects that cannot have a destructor.
    std::atomic<bool> expected{false}, all_marked{false};
  };
  struct Pause;
  // It lasts while the program can still reach the object, by its handle or as a part.
  struct Reachable {
    ~Reachable();
    std::vector<std::shared_ptr<Reachable>> parts;
    std::weak_ptr<Pause> pause;  // MPI owns it, until it destroys the object.
  };

  Keys& of(Kind kind) { return keys_[static_cast<int>(kind)]; }
  template <Kind kind>
  Keys& made_keys();

  Keys keys_[2];
  std::mutex mutex_;
  std::map<MPI_Datatype, std::shared_ptr<Reachable>> types_;
};

}  // namespace overlap::progress
