// Time, and futexes that also work in shared memory, which std::atomic::wait does not promise.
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

using namespace std::chrono_literals;

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = Clock::duration;
inline constexpr Duration kForever = Duration::max();
inline constexpr Time kNever = Time::max();

inline constexpr auto kRelaxed = std::memory_order_relaxed;

// Two cache lines, because adjacent lines are prefetched in pairs.
inline constexpr std::size_t kNoFalseSharing = 128;

// For a counter with one writer at a time, which needs no locked instruction.
template <class T>
[[gnu::always_inline]] inline void bump(std::atomic<T>& counter, std::type_identity_t<T> step = 1) {
  counter.store(counter.load(std::memory_order_relaxed) + step, std::memory_order_relaxed);
}

// The nodes of a cluster agree on the time of day, but not on when they booted.
inline Duration time_of_day() { return std::chrono::system_clock::now().time_since_epoch(); }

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
