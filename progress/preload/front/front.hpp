// libprogress_preload: the one library that a program's calls reach, whatever its MPI. It knows no
// MPI type. At the first call it tells the ABI, loads the libprogress for that, and from then on
// only jumps. Shells and launchers load it too, so it needs nothing but the C library.
#pragma once

#include <atomic>
#include <cstdint>

#include "progress/loader/port.hpp"

namespace overlap::front {

// Every argument and result of these functions travels as an integer of at most this size.
using Word = std::uintptr_t;

// One exported function. All writers of a field store the same value, except set_bypass().
struct Entry {
  const char* name;
  std::atomic<void*> target{nullptr};  // Null before the first call.
  std::atomic<void*> wrapped{nullptr}, bypassed{nullptr};
  std::atomic<Entry*> older{nullptr};  // Links the entries that have a wrapper.
  std::atomic_flag listed{};
};

// Sets the target of an MPI function, if there is one to keep, and returns it.
void* bind(Entry& entry);
// The same for the functions of the C library, which must not make us choose an MPI.
void* bind_hook(Entry& entry);
// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is constinit.
extern constinit Entry hooks[3];

// Null until an MPI is loaded, and for one that is not built in.
const loader::Port* choose();
// The same, without choosing.
const loader::Port* chosen();
// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is constinit.
extern constinit loader::Front shared;

}  // namespace overlap::front
