// Finds the program's MPI at run time. Every source of the preload includes this first, because the
// library is not linked to MPI: it is also loaded into shells, and Python loads MPI late.
#pragma once

#include <mpi.h>

#include <atomic>
#include <string>

namespace overlap::preload {

// The definition of an MPI function that follows ours: another tool's, or MPI's.
class Symbol {
 public:
  explicit constexpr Symbol(const char* name) : name_{name} {}

  // Ends the process, with a message, if there is none or the MPI is of the other family.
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

 private:
  [[gnu::cold]] void* resolve();

  const char* name_;
  std::atomic<void*> address_{nullptr};  // Every writer stores the same value.
};

bool mpi_is_loaded();
// Whether the process has initialised an MPI of either family.
bool mpi_was_initialized();
void* find_mpi_variable(const char* name);

[[noreturn]] void refuse_to_run(const std::string& problem, int status);

}  // namespace overlap::preload

// Open MPI's predefined handles are addresses of its variables.
#ifdef OPEN_MPI
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global)                                   \
  ([] {                                                                        \
    static void* const ompi_at = overlap::preload::find_mpi_variable(#global); \
    return static_cast<type>(ompi_at);                                         \
  }())
#endif
