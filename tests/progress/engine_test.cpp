// The thread and the gate, under ThreadSanitizer. The stand-in for MPI is a plain counter, so any
// two threads that are "inside MPI" without an order between them show as a data race.
#include "progress/engine.hpp"

#include <gtest/gtest.h>

#include <csignal>
#include <random>

#include "tests/progress/eventually.hpp"

namespace overlap::progress {
namespace {

constexpr std::uint64_t kBlockingCall = Activity::kInside + Activity::kDriving;

// The parameter says whether the thread spins.
class EngineTest : public testing::TestWithParam<bool> {
 protected:
  // The engine starts stopped, with one hold on its gate.
  void launch(Gate::Entry entry, bool always_wanted = true,
              std::optional<Duration> longest_nap = 100us) {
    engine_.reset();
    bell_.holds = 0;
    gate_.emplace(bell_, entry).hold();
    const auto poll = [this] {
      ++mpi_state_;
      polls_.fetch_add(1, std::memory_order_relaxed);  // Relaxed, so that it hides no race.
    };
    engine_.emplace(
        *gate_, Duties{.on_start = {}, .before_burst = {}, .poll = poll},
        Pace{.spin = GetParam(), .always_wanted = always_wanted, .longest_nap = longest_nap});
  }

  [[nodiscard]] long polls() const { return polls_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool polls_after(long before) const {
    return eventually([&] { return polls() > before; });
  }
  bool parks() {
    return eventually([&] { return engine_->parked(); });
  }

  // Calls `step` for a while, with pauses that meet the thread in each of its states.
  template <class Step>
  static void repeat(Step step, unsigned seed = 1) {
    std::minstd_rand random{seed};
    for (const auto end = Clock::now() + 150ms; Clock::now() < end && !HasFailure();) {
      step([&] {
        if (random() % 4 == 0) std::this_thread::sleep_for(random() % 300 * 1us);
      });
    }
  }

  Bell bell_{};
  long mpi_state_ = 0;
  std::atomic<long> polls_{0};
  std::optional<Gate> gate_;
  std::optional<Engine> engine_;
};

INSTANTIATE_TEST_SUITE_P(, EngineTest, testing::Bool(),
                         [](const auto& test) { return test.param ? "Spinning" : "Sleeping"; });

TEST_P(EngineTest, PollsOnlyWhileStartedAndThenUsesNoCpu) {
  launch(Gate::Entry::counted);
  ASSERT_TRUE(parks());
  EXPECT_EQ(polls(), 0);
  gate_->release();
  ASSERT_TRUE(polls_after(100));
  gate_->hold();
  const long at_stop = mpi_state_;
  ASSERT_TRUE(eventually([&] {
    if (!engine_->parked()) return false;  // A thread that waits for a CPU uses none either.
    const EngineCounts before = engine_->counts();
    std::this_thread::sleep_for(30ms);
    return engine_->parked() && engine_->counts().cpu_time == before.cpu_time;
  }));
  EXPECT_EQ(mpi_state_, at_stop);
  EXPECT_EQ(engine_->counts().polls, at_stop);
}

TEST_P(EngineTest, EveryStartIsServedAndEveryStopExcludesTheThread) {
  launch(Gate::Entry::counted);
  long own_calls = 0;
  repeat([&](auto pause) {
    const long before = polls();
    gate_->release();
    if (own_calls % 8 == 0) {
      EXPECT_TRUE(polls_after(before));
    }
    pause();
    gate_->hold();
    ++mpi_state_;
    ++own_calls;
    pause();
  });
  EXPECT_EQ(mpi_state_, own_calls + polls());
}

TEST_P(EngineTest, HoldsFromSeveralThreadsAddUp) {
  launch(Gate::Entry::counted);
  gate_->release();
  {
    std::vector<std::jthread> threads;
    for (unsigned seed = 1; seed <= 3; ++seed) {
      const auto hold_a_while = [&](auto pause) {
        gate_->hold();
        const long seen = mpi_state_;
        pause();
        EXPECT_EQ(mpi_state_, seen);
        gate_->release();
        pause();
      };
      threads.emplace_back([=] { repeat(hold_a_while, seed); });
    }
  }
  EXPECT_TRUE(polls_after(polls()));
}

TEST_P(EngineTest, TheBatonAdmitsOneThreadAtATime) {
  for (const Gate::Entry entry : {Gate::best_baton(), Gate::Entry::fenced_baton}) {
    launch(entry);
    const long offset = mpi_state_ - polls();
    gate_->release();
    long own_calls = 0;
    repeat([&](auto pause) {
      const std::uint64_t call = own_calls++ % 2 == 0 ? kBlockingCall : Activity::kInside;
      gate_->enter(call);
      ++mpi_state_;
      pause();
      gate_->leave(call);
      pause();
    });
    EXPECT_TRUE(polls_after(polls()));
    gate_->hold();
    EXPECT_EQ(mpi_state_, offset + own_calls + polls());
  }
}

TEST_P(EngineTest, ParksDuringABlockingCallAndResumesAfterIt) {
  for (const Gate::Entry entry : {Gate::Entry::counted, Gate::best_baton()}) {
    launch(entry);
    gate_->release();
    ASSERT_TRUE(polls_after(polls()));
    gate_->enter(kBlockingCall);
    EXPECT_TRUE(parks());
    const long before = polls();
    gate_->leave(kBlockingCall);
    EXPECT_TRUE(polls_after(before));
  }
}

TEST_P(EngineTest, ARingEndsALongSleep) {
  launch(Gate::Entry::counted, false, 1h);
  gate_->release();
  ASSERT_TRUE(polls_after(0));
  for (int rings = 0; rings < 20; ++rings) {
    std::this_thread::sleep_for(200us);
    const long before = polls();
    bell_.ring();
    ASSERT_TRUE(polls_after(before));
  }
}

TEST_P(EngineTest, ChangesItsPaceWhileRunning) {
  launch(Gate::Entry::counted);
  gate_->release();
  repeat([&](auto pause) {
    engine_->set_spin(!engine_->spins());
    pause();
    EXPECT_TRUE(polls_after(polls()));
  });
}

TEST_P(EngineTest, EndsInAnyState) {
  int round = 0;
  repeat([&](auto pause) {
    launch(Gate::Entry::counted, true, 1h);
    if (++round % 3 != 0) gate_->release();
    pause();
    if (round % 3 == 1) gate_->hold();
    engine_.reset();
    EXPECT_EQ(mpi_state_, polls());
  });
}

TEST(Engine, ItsThreadTakesNoAsynchronousSignals) {
  const auto blocked = [](int signal) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    return sigismember(&mask, signal) == 1;
  };
  Bell bell{};
  Gate gate{bell, Gate::Entry::counted};
  bool term = false;
  bool fault = true;
  const auto on_start = [&] {
    term = blocked(SIGTERM);
    fault = blocked(SIGSEGV);
  };
  const Engine engine{gate, {.on_start = on_start, .before_burst = {}, .poll = [] {}}, {}};
  EXPECT_TRUE(term);
  EXPECT_FALSE(fault);
  EXPECT_FALSE(blocked(SIGTERM));
}

}  // namespace
}  // namespace overlap::progress
