// A real thread, lent to the test's CPU.
#include "progress/node/loan.hpp"

#include "tests/progress/thread/thread_fixture.hpp"

namespace overlap::progress {
namespace {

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

}  // namespace
}  // namespace overlap::progress
