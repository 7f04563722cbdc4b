// The thread, its gate and its sleep.
#include <sys/socket.h>

#include <csignal>

#include "tests/progress/thread/thread_fixture.hpp"

namespace overlap::progress {
namespace {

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
