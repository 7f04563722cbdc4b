#pragma once

namespace overlap::progress {

// The process's one object of that type. It is never destroyed, since MPI may call a hook, and the
// thread may run, until the very end.
template <class T>
T& instance() {
  static auto* const kept = new T;
  return *kept;
}

}  // namespace overlap::progress
