// A progress thread for tests under ThreadSanitizer. The stand-in for MPI is a plain counter, so
// any two threads that are "inside MPI" without an order between them show as a data race.
#pragma once

#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include <random>

#include "progress/thread/progress_thread.hpp"
#include "tests/progress/eventually.hpp"

namespace overlap::progress {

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

}  // namespace overlap::progress
