// No wake-up is lost. In each test two threads take one step each at the same moment, many times
// over, and at least one must see the other. Nothing is tried twice, so a single loss shows.
#include <gtest/gtest.h>

#include <array>
#include <random>
#include <thread>

#include "progress/node/doorbell.hpp"
#include "progress/thread/gate.hpp"
#include "progress/thread/sleeper.hpp"

namespace overlap::progress {
namespace {

using namespace std::chrono_literals;

// `prepare` and `check` run while neither step does. The steps' timing varies by a few cycles.
void race(auto prepare, auto one, auto other, auto check) {
  alignas(kNoFalseSharing) std::atomic<long> begun{0};
  alignas(kNoFalseSharing) std::atomic<long> ended{0};
  const auto await = [](const std::atomic<long>& counter, long round) {
    for (int spins = 0; counter.load() < round; ++spins) {
      if (spins > 2000) std::this_thread::yield();
    }
  };
  // Stores that miss the cache keep the step's own from being seen, as MPI's do in a real program.
  struct alignas(kNoFalseSharing) Line {
    std::atomic<int> word;
  };
  std::array<Line, 32> contended{};
  const auto dither = [&](std::minstd_rand& random) {
    for (auto steps = random() % 512; steps > 0; --steps) {
      std::atomic_signal_fence(std::memory_order_seq_cst);
      asm volatile("");
    }
    if (random() % 2 == 0) return;
    for (Line& line : contended) line.word.store(1, std::memory_order_relaxed);
  };
  std::thread second{[&] {
    std::minstd_rand random{2};
    for (long round = 1; await(begun, round), begun.load() != LONG_MAX; ++round) {
      dither(random);
      other();
      ended.store(round);
    }
  }};
  std::minstd_rand random{1};
  const auto end = Clock::now() + 400ms;
  for (long round = 1; Clock::now() < end && !testing::Test::HasFailure(); ++round) {
    for (Line& line : contended) line.word.store(0, std::memory_order_relaxed);
    prepare();
    begun.store(round);
    dither(random);
    one();
    await(ended, round);
    check();
  }
  begun.store(LONG_MAX);
  second.join();
}

class Race : public testing::Test {
 protected:
  // An earlier round's ring may end a sleep too soon.
  void sleep_until(auto woken, Sleep plan, std::uint32_t knocks) {
    plan.until = Clock::now() + 10s;
    while (sleeper_.sleep(plan, knocks) != Source::timer && !woken()) continue;
    EXPECT_LT(Clock::now(), plan.until);
  }

  Bell bell_{};
  Gate gate_{bell_, Gate::for_one_thread()};
  Sleeper sleeper_{gate_};
};

TEST_F(Race, AKnockEndsTheSleepThatItOverlaps) {
  Peer peer{&bell_};
  std::uint32_t knocks = 0;
  race([&] { knocks = bell_.knocks.load(); }, [&] { Waiter::knock_unasked(peer, Need::one_sided); },
       [&] {
         sleep_until([&] { return bell_.knocks != knocks; }, {{}, true}, knocks);
       },
       [] {});
}

TEST_F(Race, AStartEndsTheSleepThatItOverlaps) {
  race(
      [&] { gate_.hold(); }, [&] { sleeper_.start(); },
      [&] { sleep_until([&] { return !gate_.held(); }, {.until{}, .wake_on = Demand::kStart}, 0); },
      [] {});
}

TEST_F(Race, TheThreadAndTheProgramAreNeverBothInside) {
  if (gate_.entry() != Gate::Entry::plain) GTEST_SKIP() << "this kernel has no membarrier";
  bool thread_in = false;
  bool program_in = false;
  race([] {}, [&] { thread_in = gate_.try_take(); }, [&] { program_in = gate_.try_enter_plain(); },
       [&] {
         EXPECT_FALSE(thread_in && program_in);
         if (thread_in) gate_.give_way();
         if (program_in) gate_.leave_plain();
       });
}

}  // namespace
}  // namespace overlap::progress
