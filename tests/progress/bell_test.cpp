#include "progress/bell.hpp"

#include <gtest/gtest.h>

#include "tests/progress/eventually.hpp"

namespace overlap::progress {
namespace {

using namespace std::chrono_literals;

// A ringer that overlaps the start of the next sleep must not leave the sleeper deaf. The windows
// are a few instructions wide, so the sleeper varies its timing.
TEST(BellTest, NoRingIsLost) {
  Bell bell{};
  std::atomic<bool> quit{false};
  std::atomic<long> wakeups{0};
  std::thread sleeper{[&] {
    for (long round = 0;; ++round) {
      const std::uint32_t ticket = bell.rings.load();
      if (quit.load()) return;
      for (long pause = round % 8; pause > 0; --pause) cpu_relax();
      bell.sleep(ticket, kForever);
      ++wakeups;
    }
  }};

  for (const auto end = Clock::now() + 1s; Clock::now() < end && !HasFailure();) {
    for (int rings = 0; rings < 2000; ++rings) bell.ring();
    const long before = wakeups.load();
    EXPECT_TRUE(eventually([&] {
      bell.ring();
      return wakeups.load() > before;
    }));
  }
  quit.store(true);
  bell.ring();
  futex_wake(bell.rings);  // Even after a failure.
  sleeper.join();
}

}  // namespace
}  // namespace overlap::progress
