// Futexes that also work in shared memory, which std::atomic::wait does not promise.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <ctime>

namespace overlap::progress {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;
inline constexpr Duration kForever = Duration::max();
inline constexpr Clock::time_point kNever = Clock::time_point::max();

inline timespec as_timespec(Duration time) {
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(time);
  return {seconds.count(), std::chrono::nanoseconds{time - seconds}.count()};
}

// Sleeps while `word` holds `expected`. May return early.
inline void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected, Duration limit) {
  const timespec timeout = as_timespec(limit);
  syscall(SYS_futex, &word, FUTEX_WAIT, expected, limit == kForever ? nullptr : &timeout);
}

inline void futex_wake(std::atomic<std::uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX);
}

inline void cpu_relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace overlap::progress
