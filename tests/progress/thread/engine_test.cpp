// The thread and the gate, under ThreadSanitizer. The stand-in for MPI is a plain counter, so any
// two threads that are "inside MPI" without an order between them show as a data race.
#include "progress/thread/engine.hpp"

#include <gtest/gtest.h>

#include <sys/eventfd.h>
#include <sys/resource.h>

#include <csignal>
#include <random>

#include "tests/progress/eventually.hpp"

namespace overlap::progress {
namespace {

constexpr std::uint64_t kBlockingCall = Activity::kInside + Activity::kDriving;

Duties only(std::function<void()> poll) {
  Duties duties;
  duties.poll = std::move(poll);
  return duties;
}

// The parameter says whether the thread spins.
class EngineTest : public testing::TestWithParam<bool> {
 protected:
  // The engine starts stopped, with one hold on its gate.
  void launch(Gate::Entry entry, bool always_wanted = true,
              std::optional<Duration> longest_nap = 100us) {
    engine_.reset();
    bell_.holds = 0;
    bell_.demand = always_wanted ? Demand::kUnknown : 0;
    gate_.emplace(bell_, entry).hold();
    const auto poll = [this] {
      ++mpi_state_;
      if (network_) network_();
      polls_.fetch_add(1, std::memory_order_relaxed);  // Relaxed, so that it hides no race.
    };
    engine_.emplace(Surroundings{*gate_, descriptors_, unserved_}, only(poll),
                    Pace{.spin = GetParam(), .longest_nap = longest_nap});
  }

  [[nodiscard]] long polls() const { return polls_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool polls_after(long before) const {
    return eventually([&] { return polls() > before; });
  }
  bool parks() {
    return eventually([&] { return engine_->parked(); });
  }

  // Whether it comes to sleep for far longer than any short nap.
  bool rests() {
    return eventually([&] {
      const std::uint64_t before = engine_->counts().wakeups();
      std::this_thread::sleep_for(30ms);
      return engine_->counts().wakeups() == before;
    });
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
  std::function<void()> network_;  // What each poll does besides.
  Descriptors descriptors_;
  Unserved unserved_;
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
      std::ignore = gate_->leave(call);
      pause();
    });
    EXPECT_TRUE(polls_after(polls()));
    gate_->hold();
    EXPECT_EQ(mpi_state_, offset + own_calls + polls());
  }
}

TEST_P(EngineTest, SleepsDuringABlockingCallAndResumesAfterIt) {
  for (const Gate::Entry entry : {Gate::Entry::counted, Gate::best_baton()}) {
    launch(entry, true, 1h);
    gate_->release();
    ASSERT_TRUE(polls_after(0));
    gate_->enter(kBlockingCall);
    bell_.ring();
    EXPECT_TRUE(rests());
    const long before = polls();
    std::ignore = gate_->leave(kBlockingCall);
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

TEST_P(EngineTest, NewWorkEndsALongSleep) {
  for (const Gate::Entry entry : {Gate::Entry::counted, Gate::best_baton()}) {
    launch(entry, false, 1h);
    gate_->release();
    ASSERT_TRUE(rests());
    const long before = polls();
    gate_->enter(Activity::kInside);
    bell_.raise(Demand::kWork | Demand::kPosted);
    std::ignore = gate_->leave(Activity::kInside);
    EXPECT_TRUE(polls_after(before));
  }
}

TEST_P(EngineTest, AStartServesARankThatFoundItStopped) {
  launch(Gate::Entry::counted, false, 1h);
  gate_->release();
  ASSERT_TRUE(rests());
  gate_->hold();  // The sleeping thread does not learn of this.
  bell_.announce();
  const long before = polls();
  gate_->release();
  EXPECT_TRUE(polls_after(before));
  bell_.withdraw();
}

// An MPI that polls descriptors, with the timer out of the way.
class EventTest : public EngineTest {
 protected:
  ~EventTest() override {
    engine_.reset();
    for (const pollfd& each : polled_) close(each.fd);
  }

  void connect(int count) {
    while (count-- > 0) polled_.push_back({eventfd(0, EFD_NONBLOCK), POLLIN, 0});
    network_ = [this] {
      const int ready = ::poll(polled_.data(), polled_.size(), 0);
      Descriptors::listener->note_poll(polled_, ready > 0);
      for (const pollfd& each : polled_) {
        eventfd_t sum = 0;
        if (each.revents != 0 && each.fd != ignored_ && eventfd_read(each.fd, &sum) == 0) {
          received_ += sum;
        }
      }
    };
    launch(Gate::Entry::counted, true, 1h);
    gate_->release();
  }
  // The program changes the set, as it does inside an MPI call.
  void change(const std::function<void()>& how) {
    gate_->hold();
    how();
    bell_.raise(Demand::kPosted);
    gate_->release();
  }
  bool is_answered(int descriptor) {
    const std::uint64_t before = received_;
    eventfd_write(descriptor, 1);
    return eventually([&] { return received_ > before; });
  }
  std::uint64_t events() { return engine_->counts().wakeups_by[0]; }

  std::vector<pollfd> polled_;
  int ignored_ = -1;
  std::atomic<std::uint64_t> received_{0};
};

INSTANTIATE_TEST_SUITE_P(, EventTest, testing::Values(false));

TEST_P(EventTest, AnyOfThousandsOfDescriptorsEndsTheSleepAndSoDoesARing) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, 4096);
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
  connect(2000);
  ASSERT_TRUE(rests());
  EXPECT_TRUE(is_answered(polled_.back().fd));
  EXPECT_GT(events(), 0U);
  ASSERT_TRUE(rests());
  const long before = polls();
  bell_.ring();
  EXPECT_TRUE(polls_after(before));
}

TEST_P(EventTest, FollowsDescriptorsThatCloseAndAreReused) {
  connect(2);
  for (int round = 0; round < 20; ++round) {
    ASSERT_TRUE(is_answered(polled_[0].fd));
    change([&] {
      close(polled_[0].fd);
      polled_[0].fd = eventfd(0, EFD_NONBLOCK);  // The same number.
    });
  }
}

TEST_P(EventTest, NeverSpinsOnADescriptorThatStaysReady) {
  connect(2);
  change([&] { ignored_ = polled_[0].fd; });
  eventfd_write(polled_[0].fd, 1);
  EXPECT_TRUE(rests());
  EXPECT_TRUE(is_answered(polled_[1].fd));
  EXPECT_TRUE(rests());
}

TEST_P(EventTest, LeavesAloneADescriptorThatHasBecomeTheProgramsOwn) {
  connect(2);
  ASSERT_TRUE(rests());
  const int programs = polled_[1].fd;
  change([&] { polled_.pop_back(); });
  eventfd_write(programs, 7);
  EXPECT_TRUE(rests());
  eventfd_t value = 0;
  EXPECT_TRUE(eventfd_read(programs, &value) == 0 && value == 7);
  close(programs);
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
  Duties duties = only([] {});
  duties.on_start = on_start;
  Descriptors descriptors;
  Unserved unserved;
  const Engine engine{{gate, descriptors, unserved}, duties, {}};
  EXPECT_TRUE(term);
  EXPECT_FALSE(fault);
  EXPECT_FALSE(blocked(SIGTERM));
}

}  // namespace
}  // namespace overlap::progress
