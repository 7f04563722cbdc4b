// Reaches the functions that this library stands in front of.
#pragma once

#include <atomic>
#include <string>

#include "progress/loader/port.hpp"

namespace overlap::loader {

// Set once, if the program's calls come through libprogress_preload.
inline constinit std::atomic<Front*> front{nullptr};

// The definition of a function that follows ours: another tool's, or the real one.
class Symbol {
 public:
  // A linked libprogress exports a few functions itself, and other tools may stand between the
  // front and it. A call that comes that way must go on from this library, or it would come round
  // again.
  enum class After : bool { the_front, this_library };
  explicit constexpr Symbol(const char* name, After after = After::the_front)
      : name_{name}, after_{after} {}

  // Ends the process, with a message, if there is none.
  template <class Function>
  [[gnu::always_inline]] Function* next() {
    void* address = address_.load(std::memory_order_relaxed);
    if (address == nullptr) [[unlikely]] {
      address = resolve();
    }
    return reinterpret_cast<Function*>(address);
  }
  // Null before the first next().
  template <class Function>
  [[gnu::always_inline]] Function* next_if_known() {
    return reinterpret_cast<Function*>(address_.load(std::memory_order_relaxed));
  }
  bool next_is_tool();
  [[nodiscard]] const char* name() const { return name_; }
  [[gnu::cold]] void* resolve();

 private:
  const char* name_;
  After after_;
  std::atomic<void*> address_{nullptr};  // Every writer stores the same value.
};

void* find_mpi_variable(const char* name);
// What MPI_Get_library_version says, whatever the ABI.
std::string mpi_version();
// Empty if an MPI with this library's ABI is loaded. Else the first call with a handle would crash.
std::string mpi_mismatch();

}  // namespace overlap::loader
