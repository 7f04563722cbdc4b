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
  const auto end = Clock::now() + 300ms;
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
  void sleep_until(auto woken, Sleep plan) {
    plan.until = Clock::now() + 10s;
    do {
      sleeper_.follow(plan);
    } while (sleeper_.sleep() != Source::timer && !woken());
    EXPECT_LT(Clock::now(), plan.until);
  }

  Bell bell_{};
  Gate gate_{bell_};
  Caller& caller_ = gate_.admit();
  Sleeper sleeper_{gate_};
};

TEST_F(Race, ARingEndsTheSleepThatItOverlaps) {
  std::atomic<bool> rung = false;
  race([&] { rung = false; }, [&] { rung = true, bell_.ring(); },
       [&] { sleep_until([&] { return rung.load(); }, {}); }, [] {});
}

TEST_F(Race, ARingOutlastsTheChangeFromTheFutexToTheSocket) {
  std::vector<pollfd> none;
  std::atomic<bool> rung = false;
  race([&] { rung = false, bell_.sleeps_on_futex = true; }, [&] { rung = true, bell_.ring(); },
       [&] { sleeper_.watch(none, false), sleep_until([&] { return rung.load(); }, {}); }, [] {});
}

TEST_F(Race, AStartEndsTheSleepThatItOverlaps) {
  race([&] { gate_.hold(); }, [&] { sleeper_.start(); },
       [&] {
         sleeper_.follow({.until{}, .wake_on = WakeOn::start});
         if (sleeper_.parked()) {
           sleep_until([&] { return !gate_.held(); }, {.until{}, .wake_on = WakeOn::start});
         }
       },
       [] {});
}

// The descriptor is always ready, so a sleep shows whether the kernel has it switched on.
TEST_F(Race, TheDescriptorsAreOnExactlyWhenTheSleeperSaysSo) {
  const int ready = eventfd(1, 0);
  std::vector<pollfd> descriptors{{ready, POLLIN, 0}};
  sleeper_.watch(descriptors, false);
  sleeper_.set_demand(Demand::kAnswers, true);
  const Sleep listen{{}, Listen::now};
  Wakeup seen;
  race([&] { sleeper_.collect(seen), sleeper_.follow(listen); }, [&] { sleeper_.note_blocked(); },
       [&] { sleeper_.follow(listen); },
       [&] { EXPECT_EQ(sleeper_.sleep() == Source::event, sleeper_.listening()); });
  close(ready);
}

TEST_F(Race, TheClaimOutlastsAFewCallsAndNotMany) {
  if (!Gate::has_membarrier()) GTEST_SKIP() << "this kernel has no membarrier";
  ASSERT_TRUE(gate_.try_take());
  gate_.give_way();
  int calls = 0;
  for (; bell_.attention != 0 && calls < 1000; ++calls) {
    gate_.enter(caller_, Role::test);
    Gate::leave(caller_, Role::test);
  }
  EXPECT_GT(calls, 10);
  EXPECT_LT(calls, 100);
}

// In half of the rounds the thread's claim from the round before still stands.
TEST_F(Race, TheThreadAndTheProgramAreNeverBothInside) {
  if (!Gate::has_membarrier()) GTEST_SKIP() << "this kernel has no membarrier";
  std::atomic<bool> thread_in = false;
  std::atomic<bool> program_in = false;
  bool takes_claim_down = false;
  race(
      [&] {
        takes_claim_down = !takes_claim_down;
        while (takes_claim_down && bell_.attention != 0) {
          gate_.enter(caller_, Role::test);
          Gate::leave(caller_, Role::test);
        }
      },
      [&] { thread_in = gate_.try_take(); },
      [&] { program_in = Gate::try_enter(bell_, caller_, caller_.now(), Role::test); },
      [&] {
        EXPECT_FALSE(thread_in && program_in);
        if (thread_in) gate_.give_way();
        if (program_in) Gate::leave(caller_, Role::test);
      });
}

}  // namespace
}  // namespace overlap::progress
