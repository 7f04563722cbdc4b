// No wake-up is lost. In each test two threads take one step each at the same moment, many times
// over, and at least one must see the other. Nothing is tried twice, so a single loss shows.
#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include <array>
#include <random>
#include <thread>

#include "progress/thread/gate.hpp"
#include "progress/thread/sleeper.hpp"

namespace overlap::progress {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kCall = Activity::kInside + Activity::kDriving;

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
  Bell bell_{};
  Gate gate_{bell_, Gate::best_baton()};
  bool saw_ = false, was_seen_ = false;
};

TEST_F(Race, ARingEndsTheSleepThatItOverlaps) {
  Sleeper sleeper{bell_};
  pollfd silent{eventfd(0, 0), POLLIN, 0};
  for (const std::size_t watched : {0, 1}) {
    std::uint32_t ticket = 0;
    Clock::time_point deadline;
    race([&] { ticket = bell_.rings.load(), deadline = Clock::now() + 10s; }, [&] { bell_.ring(); },
         [&] {
           // An earlier round's datagram may end a sleep too soon.
           while (sleeper.sleep(ticket, deadline, {&silent, watched}) != Source::timer &&
                  bell_.rings.load() == ticket) {
           }
         },
         [&] { EXPECT_LT(Clock::now(), deadline); });
  }
  close(silent.fd);
}

TEST_F(Race, AWaiterSeesTheTargetOutsideOrTheTargetSeesIt) {
  bell_.raise(Demand::kWindow);
  race(
      [&] {
        gate_.enter(kCall);
        std::ignore = gate_.leave(kCall);  // Sees the last round's waiter.
        gate_.enter(kCall);
      },
      [&] {
        bell_.announce();
        saw_ = !Activity::inside(bell_.activity.load());
        bell_.withdraw();
      },
      [&] { was_seen_ = gate_.leave(kCall); }, [&] { EXPECT_TRUE(saw_ || was_seen_); });
}

TEST_F(Race, AWaiterSeesTheTargetStartedOrTheTargetRingsItself) {
  std::uint32_t rings = 0;
  race([&] { gate_.hold(), rings = bell_.rings.load(); },
       [&] { bell_.announce(), saw_ = !gate_.held(); }, [&] { gate_.release(); },
       [&] {
         EXPECT_TRUE(saw_ || bell_.rings.load() != rings);
         bell_.withdraw();
       });
}

TEST_F(Race, TheThreadSeesTheProgramOutsideOrIsRung) {
  bell_.raise(Demand::kWork);
  std::uint32_t rings = 0;
  race(
      [&] {
        std::ignore = gate_.arm(0);
        gate_.enter(kCall);
        rings = bell_.rings.load();
      },
      [&] { saw_ = gate_.arm(Demand::kWork); }, [&] { std::ignore = gate_.leave(kCall); },
      [&] { EXPECT_TRUE(saw_ || bell_.rings.load() != rings); });
}

TEST_F(Race, TheThreadAndTheProgramAreNeverBothInside) {
  if (gate_.entry() != Gate::Entry::baton) GTEST_SKIP() << "this kernel has no membarrier";
  bool thread_in = false;
  bool program_in = false;
  race([] {}, [&] { thread_in = gate_.try_take(); },
       [&] { program_in = gate_.try_enter_with_baton(kCall); },
       [&] {
         EXPECT_FALSE(thread_in && program_in);
         if (thread_in) gate_.give_way();
         if (program_in) std::ignore = gate_.leave(kCall);
       });
}

}  // namespace
}  // namespace overlap::progress
