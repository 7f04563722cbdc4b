// What the hooks inside an MPI's progress engine have seen on the calling thread. That is how a
// rank notices that it is blocked, and how our thread knows that a poll found work.
#pragma once

#include "progress/base/futex.hpp"

namespace overlap::progress {

struct EngineTurns {
  int until_check;
  bool found_work;
  std::size_t bytes_sent, bytes_received;  // Through sockets.
  Duration time_in_kernel;  // Asking which descriptors are ready, where that is noted.
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local EngineTurns engine{};

// The wrappers set these inside MPI_Init.
struct EngineHooks {
  void (*on_check)() = [] {
    engine.until_check = 1;
  };                            // `until_check` has run out. It sets that again.
  void (*on_socket)() = [] {};  // All that a ready descriptor allowed has been read or written.
};
inline constinit EngineHooks engine_hooks;

[[gnu::always_inline]] inline void engine_turned(bool found_work) {
  if (found_work) engine.found_work = true;
  if (--engine.until_check <= 0) [[unlikely]] {
    engine_hooks.on_check();
  }
}

}  // namespace overlap::progress
