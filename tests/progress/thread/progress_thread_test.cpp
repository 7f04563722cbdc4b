// The thread and the gate, under ThreadSanitizer. The stand-in for MPI is a plain counter, so any
// two threads that are "inside MPI" without an order between them show as a data race.
#include "progress/thread/progress_thread.hpp"

#include <gtest/gtest.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <csignal>
#include <random>

#include "progress/node/loan.hpp"
#include "tests/progress/eventually.hpp"

namespace overlap::progress {
namespace {

// Descriptors that the stand-in for MPI reads.
class Network final : public WakeSource {
 public:
  ~Network() {
    for (const pollfd& each : polled) close(each.fd);
  }
  const char* name() override { return "test"; }
  bool arm(std::vector<pollfd>& descriptors) override {
    descriptors = polled;
    return true;
  }
  bool receive() {
    if (::poll(polled.data(), polled.size(), 0) <= 0) return false;
    const std::uint64_t before = received;
    for (const pollfd& each : polled) {
      eventfd_t sum = 0;
      if (each.revents != 0 && each.fd != ignored && eventfd_read(each.fd, &sum) == 0) {
        received += sum;
      }
    }
    return received != before;
  }

  std::vector<pollfd> polled;
  int ignored = -1;
  std::atomic<std::uint64_t> received{0};
};

class ThreadTest : public testing::TestWithParam<Spin> {
 protected:
  // The thread starts stopped, with one hold on its gate.
  void launch(bool use_membarrier = Gate::has_membarrier(),
              std::optional<Duration> interval = 100us, Demand::Bits demand = Demand::kAnswers) {
    thread_.reset();
    sleeper_.reset();
    bell_.holds = bell_.attention = 0;
    gate_.emplace(bell_, use_membarrier).hold();
    caller_ = &gate_->admit();
    sleeper_.emplace(*gate_).set_demand(demand, true);
    calls_.poll = [this] {
      ++mpi_state_;
      cpu_ = sched_getcpu();
      polls_.fetch_add(1, std::memory_order_relaxed);  // Relaxed, so that it hides no race.
      engine.found_work = network_.receive();
    };
    thread_.emplace(*gate_, *sleeper_, sources_, calls_, interval).spinner.set(GetParam());
  }

  [[nodiscard]] long polls() const { return polls_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool polls_after(long before) const {
    return eventually([&] { return polls() > before; });
  }
  bool rests() {
    return eventually([&] {
      const std::uint64_t before = thread_->counts().wakeups();
      std::this_thread::sleep_for(10ms);
      return thread_->counts().wakeups() == before;
    });
  }
  void call_mpi(const std::function<void()>& inside) {
    gate_->enter(*caller_, Role::partner);
    inside();
    Gate::leave(*caller_, Role::partner);
    sleeper_->note_leaving();
  }

  // Calls `step` for a while, with pauses that meet the thread in each of its states.
  static void repeat(auto step, unsigned seed = 1) {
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
  std::atomic<int> cpu_{-1};
  Caller* caller_ = nullptr;
  Network network_;
  std::array<WakeSource*, 1> sources_{&network_};
  ThreadCalls calls_;
  std::optional<Gate> gate_;
  std::optional<Sleeper> sleeper_;
  std::optional<ProgressThread> thread_;
};

INSTANTIATE_TEST_SUITE_P(, ThreadTest, testing::Values(Spin::never, Spin::always));

TEST_P(ThreadTest, PollsOnlyWhileStartedAndThenParks) {
  launch();
  ASSERT_TRUE(eventually([&] { return sleeper_->parked(); }));
  EXPECT_EQ(polls(), 0);
  sleeper_->start();
  EXPECT_TRUE(polls_after(0));
  gate_->hold();
  const long at_stop = polls();
  EXPECT_TRUE(eventually([&] { return sleeper_->parked(); }));
  EXPECT_EQ(polls(), at_stop);
}

TEST_P(ThreadTest, AStartIsNotLostWhenALoanComesAtTheSameMoment) {
  launch();
  ASSERT_TRUE(eventually([&] { return sleeper_->parked(); }));
  ASSERT_TRUE(rests());
  bell_.knock = Bell::kLent;
  sleeper_->start();
  ASSERT_TRUE(eventually([&] { return bell_.knock == Bell::kNoKnock; }));
  EXPECT_TRUE(polls_after(polls()));
}

TEST_P(ThreadTest, RestsOnceNothingIsInFlight) {
  launch(Gate::has_membarrier(), {});
  sleeper_->start();
  ASSERT_TRUE(polls_after(0));
  sleeper_->set_demand(0, false);
  EXPECT_TRUE(eventually([&] {
    const long before = polls();
    std::this_thread::sleep_for(60ms);
    return polls() == before;
  }));
}

TEST_P(ThreadTest, EndsAndLeavesAloneAFileThatTookItsSocketsNumber) {
  int program[2]{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, program), 0);
  const int number = dup(program[0]);  // The lowest free one, which the bell's socket gets next.
  close(number);
  launch();
  sleeper_->start();
  ASSERT_TRUE(polls_after(0));
  gate_->hold();
  ASSERT_TRUE(eventually([&] { return sleeper_->parked(); }));
  ASSERT_EQ(write(program[1], "x", 1), 1);
  dup2(program[0], number);
  ASSERT_FALSE(bell_socket_is_open());
  sleeper_->start();
  thread_.reset();
  char byte = 0;
  EXPECT_EQ(read(program[0], &byte, 1), 1);
  EXPECT_EQ(read(program[1], &byte, 1), -1);
  for (const int end : program) close(end);
}

TEST_P(ThreadTest, EveryStartIsServedAndEveryStopExcludesTheThread) {
  launch();
  repeat([&](auto pause) {
    const long before = polls();
    sleeper_->start();
    ASSERT_TRUE(polls_after(before));
    pause();
    gate_->hold();
    ++mpi_state_;
    pause();
  });
}

TEST_P(ThreadTest, TheGateAdmitsOneSideAtATime) {
  for (const bool use_membarrier : {Gate::has_membarrier(), false}) {
    launch(use_membarrier);
    sleeper_->start();
    repeat([&](auto pause) {
      call_mpi([&] {
        const long before = ++mpi_state_;
        pause();
        EXPECT_EQ(mpi_state_, before);
      });
      pause();
    });
    EXPECT_TRUE(polls_after(polls()));
  }
}

TEST_P(ThreadTest, CallsAndHoldsFromSeveralThreadsAddUp) {
  launch();
  sleeper_->start();
  const auto program = [&](unsigned seed) {
    Caller& caller = gate_->admit();
    const auto step = [&](auto pause) {
      seed == 1 ? gate_->hold() : gate_->enter(caller, Role::test);
      const long before = mpi_state_;
      pause();
      EXPECT_EQ(mpi_state_, before);
      seed == 1 ? sleeper_->release() : Gate::leave(caller, Role::test);
      pause();
    };
    repeat(step, seed);
  };
  {
    const std::jthread threads[]{std::jthread{program, 1}, std::jthread{program, 2},
                                 std::jthread{program, 3}};
  }
  EXPECT_TRUE(polls_after(polls()));
}

TEST_P(ThreadTest, EndsInAnyState) {
  repeat([&](auto pause) {
    launch(Gate::has_membarrier(), 1h);
    pause();
    sleeper_->start();
    pause();
  });
  EXPECT_TRUE(polls_after(0));
}

// With the timer out of the way.
using SleepTest = ThreadTest;
INSTANTIATE_TEST_SUITE_P(, SleepTest, testing::Values(Spin::never));

TEST_P(SleepTest, ARingEndsALongSleepOnTheFutexOrOnTheSocket) {
  for (const Demand::Bits demand : {0U, Demand::kAnswers}) {
    launch(Gate::has_membarrier(), 1h, demand);
    sleeper_->start();
    ASSERT_TRUE(rests());
    ASSERT_EQ(bell_.sleeps_on_futex, demand == 0);
    const long before = polls();
    bell_.knock = Bell::kRung;
    bell_.ring();
    EXPECT_TRUE(polls_after(before));
    EXPECT_TRUE(eventually([&] { return bell_.knock == Bell::kNoKnock; }));
  }
}

TEST_P(SleepTest, NewWorkEndsALongSleep) {
  launch(Gate::has_membarrier(), 1h, 0);
  sleeper_->start();
  ASSERT_TRUE(rests());
  const long before = polls();
  call_mpi([&] { sleeper_->set_demand(Demand::kSends, true, true); });
  EXPECT_TRUE(polls_after(before));
}

TEST_P(SleepTest, ItTakesNoAsynchronousSignals) {
  const auto blocked = [](int signal) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    return sigismember(&mask, signal) == 1;
  };
  bool term = false;
  bool fault = true;
  calls_.on_start = [&] { term = blocked(SIGTERM), fault = blocked(SIGSEGV); };
  launch();
  EXPECT_TRUE(term);
  EXPECT_FALSE(fault);
  EXPECT_FALSE(blocked(SIGTERM));
}

class LoanTest : public ThreadTest {
 protected:
  // The thread's home is one CPU, and the test runs on another.
  void SetUp() override {
    sched_getaffinity(0, sizeof all_, &all_);
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &all_)) cpus_.push_back(cpu);
    }
    if (cpus_.size() < 2) GTEST_SKIP() << "needs a second CPU";
  }
  void TearDown() override { sched_setaffinity(0, sizeof all_, &all_); }

  static cpu_set_t only(int cpu) {
    cpu_set_t one{};
    CPU_SET(cpu, &one);
    return one;
  }
  void place(Demand::Bits demand) {
    launch(Gate::has_membarrier(), 1h, demand);
    bell_.home = only(cpus_[0]);
    bell_.help = Help::lend;
    sched_setaffinity(thread_->id(), sizeof bell_.home, &bell_.home);
    const cpu_set_t here = only(cpus_[1]);
    sched_setaffinity(0, sizeof here, &here);
    sleeper_->start();
    ASSERT_TRUE(rests());
  }
  [[nodiscard]] bool is_home() const {
    cpu_set_t now{};
    sched_getaffinity(bell_.thread_id, sizeof now, &now);
    return CPU_EQUAL(&now, &bell_.home);
  }

  cpu_set_t all_{};
  std::vector<int> cpus_;
};

INSTANTIATE_TEST_SUITE_P(, LoanTest, testing::Values(Spin::never));

TEST_P(LoanTest, TheThreadPollsOnTheLendersCpuAndGoesHomeAtItsNextWakeup) {
  place(0);
  if (bell_.pid_namespace == 0) GTEST_SKIP() << "this system has no robust locks, or no /proc";
  EXPECT_TRUE(
      eventually([&] { return lend_this_core(bell_, {}) == Loan::made && cpu_ == cpus_[1]; }));
  EXPECT_TRUE(eventually([&] { return thread_->counts().lent > 0; }));
  ASSERT_TRUE(rests());
  bell_.ring();
  EXPECT_TRUE(eventually([&] { return is_home() && cpu_ == cpus_[0]; }));
}

TEST_P(LoanTest, AThreadThatTheNetworkCanWakeIsSentHomeAtOnce) {
  place(Demand::kAnswers);
  if (bell_.pid_namespace == 0) GTEST_SKIP() << "this system has no robust locks, or no /proc";
  ASSERT_EQ(lend_this_core(bell_, {}), Loan::made);
  EXPECT_TRUE(is_home());
}

TEST_P(LoanTest, OnlyOneRankLendsAtATimeAndTheLeaseOfADeadOneExpires) {
  place(0);
  bell_.leased_until = Clock::now() + 1h;
  EXPECT_EQ(lend_this_core(bell_, {}), Loan::taken);
  bell_.leased_until = Clock::now() + 2 * Lease::kLongestLoan;
  EXPECT_TRUE(eventually([&] { return lend_this_core(bell_, {}) != Loan::taken; }));
}

TEST_P(LoanTest, AnIdFromAnotherNamespaceOrOfAnEndedThreadIsNeverUsed) {
  place(0);
  ++bell_.pid_namespace;
  EXPECT_EQ(lend_this_core(bell_, {}), Loan::refused);
  EXPECT_TRUE(is_home());
  --bell_.pid_namespace;

  thread_.reset();
  bell_.help = Help::lend;
  bell_.thread_id = static_cast<pid_t>(syscall(SYS_gettid));  // As if it had gone to another.
  EXPECT_EQ(lend_this_core(bell_, {}), Loan::refused);
  EXPECT_FALSE(is_home());
}

class EventTest : public ThreadTest {
 protected:
  void connect(int count, std::optional<Duration> interval) {
    while (count-- > 0) network_.polled.push_back({eventfd(0, EFD_NONBLOCK), POLLIN, 0});
    launch(Gate::has_membarrier(), interval);
    sleeper_->start();
  }
  bool is_answered(int descriptor) {
    const std::uint64_t before = network_.received;
    eventfd_write(descriptor, 1);
    return eventually([&] { return network_.received > before; });
  }
  std::uint64_t events() { return thread_->counts().wakeups_by[0]; }
};

INSTANTIATE_TEST_SUITE_P(, EventTest, testing::Values(Spin::never));

TEST_P(EventTest, AnyOfManyDescriptorsEndsTheSleep) {
  connect(500, 1h);
  ASSERT_TRUE(eventually([&] { return sleeper_->listening(); }));
  EXPECT_TRUE(is_answered(network_.polled.back().fd));
  EXPECT_GT(events(), 0U);
}

TEST_P(EventTest, ABlockedProgramSwitchesThemOffAndOnAgainAsItLeaves) {
  connect(1, 1h);
  ASSERT_TRUE(eventually([&] { return sleeper_->listening(); }));
  call_mpi([&] {
    sleeper_->note_blocked();
    EXPECT_FALSE(sleeper_->listening());
  });
  EXPECT_TRUE(is_answered(network_.polled[0].fd));
}

TEST_P(EventTest, FollowsADescriptorThatClosesAndComesBackUnderItsNumber) {
  connect(2, {});
  int& first = network_.polled[0].fd;
  ASSERT_TRUE(is_answered(first));
  call_mpi([&] {
    close(first);
    first = eventfd(0, EFD_NONBLOCK);
  });
  const std::uint64_t before = events();
  EXPECT_TRUE(eventually([&] { return is_answered(first) && events() > before + 1; }));
}

TEST_P(EventTest, NeverSpinsOnADescriptorThatStaysReady) {
  connect(2, {});
  call_mpi([&] { network_.ignored = network_.polled[0].fd; });
  eventfd_write(network_.polled[0].fd, 1);
  const std::uint64_t before = events();
  const auto begin = Clock::now();
  std::this_thread::sleep_for(100ms);
  // The budget allows one in 256 us at most, on the fastest machine.
  EXPECT_LT(events() - before, 150 + static_cast<std::uint64_t>((Clock::now() - begin) / 256us));
  EXPECT_TRUE(is_answered(network_.polled[1].fd));
}

}  // namespace
}  // namespace overlap::progress
