// The progress thread: one loop that obeys the policy. It knows nothing of MPI: polling is a
// function that it is given.
#pragma once

#include <array>
#include <functional>

#include "progress/thread/setup.hpp"
#include "progress/thread/sleeper.hpp"
#include "progress/wake/source.hpp"

namespace overlap::progress {

// All run on the thread; those of a burst only while no other is inside MPI.
struct ThreadCalls {
  std::function<void()> on_start = [] {};
  std::function<void()> before_burst = [] {};
  // True if it certainly found work. Without it the thread only observes, for the report.
  std::function<bool()> poll{};
  std::function<void()> beside_program = [] {};  // See set_runs_beside().
  std::function<void()> after_empty_burst = [] {};
  std::function<void(const char* reason)> on_failure = [](const char*) {};  // It polls no more.
};

struct ThreadCounts {
  std::uint64_t polls = 0;
  std::array<std::uint64_t, 3> wakeups_by{};  // By Source.
  Duration cpu_time{};

  [[nodiscard]] std::uint64_t wakeups() const;
  ThreadCounts operator+(const ThreadCounts& other) const;
};

enum class Spin {
  never,
  while_cpu_is_free,  // It sleeps for a while whenever another thread turns out to use its CPU.
  always,
};

// Its methods are for one caller at a time.
class ProgressThread {
 public:
  // Returns once the thread runs. It keeps `wakeup_cost` up to date.
  ProgressThread(Gate& gate, Sleeper& sleeper, std::atomic<Duration>& wakeup_cost,
                 std::span<WakeSource* const> sources, ThreadCalls calls,
                 std::optional<Duration> interval);
  ~ProgressThread();
  ProgressThread(const ProgressThread&) = delete;
  ProgressThread& operator=(const ProgressThread&) = delete;

  // It takes effect at the thread's next wake-up.
  void set_spin(Spin spin) { spin_.store(spin, std::memory_order_relaxed); }
  // Whether wake-ups that find the program inside MPI call `beside_program`.
  void set_runs_beside(bool on) { runs_beside_.store(on, std::memory_order_relaxed); }
  [[nodiscard]] pid_t id() const { return static_cast<pid_t>(id_.load()); }
  [[nodiscard]] ThreadCounts counts() const;
  [[nodiscard]] bool spins() const { return spin_.load() != Spin::never && !stepped_back(); }
  [[nodiscard]] bool stepped_back() const;
  [[nodiscard]] bool parked() const { return parked_.load(std::memory_order_relaxed); }

 private:
  void run();
  Wakeup look(Source source);
  bool poll();
  bool arm_sources();
  void serve(Wakeup& seen);
  void observe(Wakeup& seen);
  void measure_cost(Wakeup& seen);
  bool spin(const Wakeup& seen);
  bool has_cpu_to_itself(Clock::time_point now);
  Source sleep(const Sleep& plan);

  Gate& gate_;
  Bell& bell_;
  Sleeper& sleeper_;
  std::atomic<Duration>& wakeup_cost_;
  const std::span<WakeSource* const> sources_;
  const ThreadCalls calls_;

  // The thread's own.
  Policy policy_;
  BurstPolicy bursts_;
  std::vector<pollfd> armed_;
  std::uint64_t seen_calls_ = 0;
  std::uint32_t seen_turns_ = 0, seen_knocks_ = 0, seen_accesses_ = 0;
  Clock::time_point asleep_since_, last_spin_;
  std::optional<Clock::time_point> unserved_since_;
  std::optional<Duration> cpu_before_;
  struct {
    Clock::time_point since;
    Duration cpu_time;
    long preemptions;
  } spell_{};  // Of spinning, since its CPU time was last checked.
  Duration step_back_{};

  // Written by the owner. `quit_` is followed by a ring, which orders it; the others are hints.
  std::atomic<bool> quit_{false}, runs_beside_{false};
  std::atomic<Spin> spin_{Spin::never};
  // Written by the thread, for statistics only.
  alignas(kNoFalseSharing) std::atomic<std::uint64_t> polls_{0};
  std::array<std::atomic<std::uint64_t>, 3> wakeups_{};
  std::atomic<bool> parked_{false};
  std::atomic<Clock::time_point> no_spin_until_{};

  std::atomic<std::uint32_t> id_{0};  // Written once by the thread, for the constructor to wait on.
  Thread thread_;
};

}  // namespace overlap::progress
