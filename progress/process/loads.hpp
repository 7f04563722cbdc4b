// What is loaded in the process. As the dynamic linker adds objects, this gets in front of the MPI,
// and of what the MPI calls. Any thread may call it.
#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "progress/loader/object.hpp"

namespace overlap::progress {

class Loads {
 public:
  // The constructors of the object around that address are about to run.
  void before_constructors(const void* address);
  // For the program's own call, which needs the MPI even if the preload is switched off.
  void require_mpi();
  // Where the dynamic linker does not tell us.
  void look_for_new_objects();

  // The program has begun to use the MPI that was found. From keep() on, it stays loaded while the
  // thread may call it.
  void settle() { settled_ = true; }
  void keep();
  void let_go();
  void freeze() { frozen_ = true; }  // In the child of a fork.

  [[nodiscard]] bool is_preloaded() const { return preloaded_; }
  [[nodiscard]] bool hears_of_all() const { return hears_of_all_; }

 private:
  void find_mpi(bool even_if_off);
  // Returns whether there were any.
  bool look_at_new_objects();

  std::recursive_mutex mutex_;  // Never held across a call into MPI.
  unsigned long long objects_seen_ = 0;
  std::atomic<bool> settled_{false};
  // These change only until the MPI is settled, or in calls that begin or end MPI.
  bool preloaded_ = false, hears_of_all_ = false, frozen_ = false;
  std::string problem_;  // Why the MPI could not be wrapped.
  void* mpi_handle_ = nullptr;
};

}  // namespace overlap::progress
