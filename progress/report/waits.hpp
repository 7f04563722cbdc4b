// The time that one rank has spent in MPI calls, by kind. Plain data, so that ranks can send it.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "progress/thread/futex.hpp"

namespace overlap::progress {

// `local` calls wait for nobody, and are not timed.
enum class WaitKind { send, receive, wait, test, collective, rma, rma_sync, io, local };
inline constexpr std::array kWaitKindNames{"send",       "receive", "wait",     "test",
                                           "collective", "rma",     "rma_sync", "io"};
static_assert(kWaitKindNames.size() == static_cast<std::size_t>(WaitKind::local));

struct Waits {
  struct Total {
    std::uint64_t calls = 0;
    Duration time{};
  };
  std::array<Total, kWaitKindNames.size()> by_kind{};
  Duration longest{};
  std::array<char, 48> longest_call{};

  void add(WaitKind kind, Duration took, const char* call) {
    Total& total = by_kind[static_cast<std::size_t>(kind)];
    ++total.calls;
    total.time += took;
    if (took <= longest) return;
    longest = took;
    std::strncpy(longest_call.data(), call, longest_call.size() - 1);
  }
};

}  // namespace overlap::progress
