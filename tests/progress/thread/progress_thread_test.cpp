// The thread and the gate, under ThreadSanitizer. The stand-in for MPI is a plain counter, so any
// two threads that are "inside MPI" without an order between them show as a data race.
#include "progress/thread/progress_thread.hpp"

#include <gtest/gtest.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <csignal>
#include <random>

#include "progress/node/doorbell.hpp"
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
  void launch(Gate::Entry entry, std::optional<Duration> interval = 100us,
              Demand::Bits demand = Demand::kRequests | Demand::kRemote) {
    thread_.reset();
    sleeper_.reset();
    bell_.holds = 0;
    gate_.emplace(bell_, entry).hold();
    sleeper_.emplace(*gate_).set_demand(demand);
    calls_.poll = [this] {
      ++mpi_state_;
      polls_.fetch_add(1, std::memory_order_relaxed);  // Relaxed, so that it hides no race.
      return network_.receive();
    };
    thread_.emplace(*gate_, *sleeper_, cost_, sources_, calls_, interval).set_spin(GetParam());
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
    gate_->enter();
    inside();
    gate_->leave();
    sleeper_->after_call();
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
  std::atomic<Duration> cost_{};
  Network network_;
  std::array<WakeSource*, 1> sources_{&network_};
  ThreadCalls calls_;
  std::optional<Gate> gate_;
  std::optional<Sleeper> sleeper_;
  std::optional<ProgressThread> thread_;
};

INSTANTIATE_TEST_SUITE_P(, ThreadTest, testing::Values(Spin::never, Spin::always));

TEST_P(ThreadTest, PollsOnlyWhileStartedAndThenParks) {
  launch(Gate::Entry::counted);
  ASSERT_TRUE(eventually([&] { return thread_->parked(); }));
  EXPECT_EQ(polls(), 0);
  sleeper_->start();
  EXPECT_TRUE(polls_after(0));
  gate_->hold();
  const long at_stop = polls();
  EXPECT_TRUE(eventually([&] { return thread_->parked(); }));
  EXPECT_EQ(polls(), at_stop);
}

TEST_P(ThreadTest, EndsAndLeavesAloneAFileThatTookItsSocketsNumber) {
  int program[2]{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, program), 0);
  const int number = dup(program[0]);  // The lowest free one, which the bell's socket gets next.
  close(number);
  launch(Gate::Entry::counted);
  ASSERT_TRUE(eventually([&] { return thread_->parked(); }));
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
  launch(Gate::for_one_thread());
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
  for (const Gate::Entry entry : {Gate::for_one_thread(), Gate::Entry::counted}) {
    launch(entry);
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
  launch(Gate::Entry::counted);
  sleeper_->start();
  const auto program = [&](unsigned seed) {
    const auto step = [&](auto pause) {
      seed == 1 ? gate_->hold() : gate_->enter();
      const long before = mpi_state_;
      pause();
      EXPECT_EQ(mpi_state_, before);
      seed == 1 ? sleeper_->release() : gate_->leave();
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
    launch(Gate::Entry::counted, 1h);
    pause();
    sleeper_->start();
    pause();
  });
  EXPECT_TRUE(polls_after(0));
}

// With the timer out of the way.
using SleepTest = ThreadTest;
INSTANTIATE_TEST_SUITE_P(, SleepTest, testing::Values(Spin::never));

TEST_P(SleepTest, AKnockEndsALongSleep) {
  launch(Gate::Entry::counted, 1h, Demand::kWindow);
  sleeper_->start();
  ASSERT_TRUE(rests());
  const long before = polls();
  Peer peer{&bell_};
  Waiter::knock_unasked(peer, Need::one_sided);
  EXPECT_TRUE(polls_after(before));
}

TEST_P(SleepTest, NewWorkEndsALongSleep) {
  launch(Gate::Entry::counted, 1h, 0);
  sleeper_->start();
  ASSERT_TRUE(rests());
  const long before = polls();
  call_mpi([&] { sleeper_->set_demand(Demand::kRemote); });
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
  launch(Gate::Entry::counted);
  EXPECT_TRUE(term);
  EXPECT_FALSE(fault);
  EXPECT_FALSE(blocked(SIGTERM));
}

class EventTest : public ThreadTest {
 protected:
  void connect(int count, std::optional<Duration> interval) {
    while (count-- > 0) network_.polled.push_back({eventfd(0, EFD_NONBLOCK), POLLIN, 0});
    launch(Gate::Entry::counted, interval);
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
  EXPECT_LT(events() - before, 50 + static_cast<std::uint64_t>((Clock::now() - begin) / 256us));
  EXPECT_TRUE(is_answered(network_.polled[1].fd));
}

}  // namespace
}  // namespace overlap::progress
