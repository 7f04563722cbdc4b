// The progress thread: one loop that obeys the policy. It knows nothing of MPI: polling is a
// function that it is given.
#pragma once

#include <array>
#include <functional>

#include "progress/base/thread.hpp"
#include "progress/thread/sleeper.hpp"
#include "progress/thread/spinner.hpp"
#include "progress/wake/source.hpp"

namespace overlap::progress {

// All run on the thread; those of a burst only while no other is inside MPI.
struct ThreadCalls {
  std::function<void()> on_start = [] {};
  std::function<void()> before_burst = [] {};
  // Sets engine.found_work if it certainly did. Without it the thread only observes, for the
  // report.
  std::function<void()> poll{};
  // At each wake-up but a loan, before the policy sees it.
  std::function<void(Wakeup& seen)> look_around = [](Wakeup&) {};
  // Work from afar may have lain here since then. It is `done`, or else still there.
  std::function<void(Time since, bool done)> on_late_work = [](Time, bool) {};
  std::function<void(const char* reason)> on_failure = [](const char*) {};  // It polls no more.
};

struct ThreadCounts {
  std::uint64_t polls = 0;
  std::array<std::uint64_t, 3> wakeups_by{};  // By Source.
  std::uint64_t lent = 0;                     // Of those by the doorbell.
  Duration cpu_time{};

  [[nodiscard]] std::uint64_t wakeups() const;
};

// Its methods are for one caller at a time.
class ProgressThread {
 public:
  // Returns once the thread runs.
  ProgressThread(Gate& gate, Sleeper& sleeper, std::span<WakeSource* const> sources,
                 ThreadCalls calls, std::optional<Duration> interval);
  ~ProgressThread();
  ProgressThread(const ProgressThread&) = delete;
  ProgressThread& operator=(const ProgressThread&) = delete;

  [[nodiscard]] pid_t id() const { return bell_.thread_id; }
  // Its own, added to those.
  [[nodiscard]] ThreadCounts counts(ThreadCounts earlier = {}) const;

  Spinner spinner;  // A change takes effect at the thread's next wake-up.

 private:
  void run();
  Sleep wake_up(Source source);
  bool poll();
  Burst serve(bool arms, bool renews, std::optional<Duration> linger);
  bool arm_sources();
  Burst observe(const Wakeup& seen);
  bool spin(const Wakeup& seen);
  void answer();

  Gate& gate_;
  Bell& bell_;
  Sleeper& sleeper_;
  const std::span<WakeSource* const> sources_;
  const ThreadCalls calls_;

  // The thread's own.
  Policy policy_;
  BurstPolicy bursts_;
  std::vector<pollfd> armed_;
  bool has_armed_ = false;
  Time last_wakeup_ = Clock::now(), last_spin_{};
  Duration cpu_before_{}, last_burst_{};

  std::atomic<bool> quit_{false};  // Written by the owner, and followed by a ring, which orders it.
  // Written by the thread, for statistics only.
  alignas(kNoFalseSharing) std::atomic<std::uint64_t> polls_{0}, lent_{0};
  std::array<std::atomic<std::uint64_t>, 3> wakeups_{};

  std::atomic<std::uint32_t> runs_{0};  // Set once by the thread, for the constructor to wait on.
  Thread thread_;
};

}  // namespace overlap::progress
