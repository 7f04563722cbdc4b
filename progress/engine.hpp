// The progress thread. It knows nothing of MPI: polling is a function that it is given.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <optional>
#include <thread>

#include "placement/cpu_set.hpp"
#include "progress/gate.hpp"
#include "progress/wait_policy.hpp"

namespace overlap::progress {

// All three run on the thread; the last two only while it has the gate.
struct Duties {
  std::function<void()> on_start;
  std::function<void()> before_burst;
  std::function<void()> poll;
};

struct Pace {
  bool spin = false;
  // False if Bell::busy and Gate::exposure say when there is work.
  bool always_wanted = true;
  std::optional<Duration> longest_nap;
};

struct EngineCounts {
  std::uint64_t polls = 0;
  std::uint64_t wakeups = 0;
  Duration cpu_time{};

  EngineCounts operator+(const EngineCounts& other) const {
    return {polls + other.polls, wakeups + other.wakeups, cpu_time + other.cpu_time};
  }
};

// Its methods are for one caller at a time.
class Engine {
 public:
  // Returns once the thread runs. It polls whenever `gate` is open.
  Engine(Gate& gate, Duties duties, const Pace& pace);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // These take effect at the thread's next wake-up.
  void set_spin(bool spin) { spin_.store(spin, std::memory_order_relaxed); }
  void set_always_wanted(bool always) { always_wanted_.store(always, std::memory_order_relaxed); }
  // Returns the CPUs that it really got.
  [[nodiscard]] placement::CpuSet bind(const placement::CpuSet& cpus) const;

  EngineCounts counts();
  [[nodiscard]] bool spins() const { return spin_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool parked() const { return parked_.load(std::memory_order_relaxed); }

 private:
  void run(std::uint32_t answered);
  Scene look();
  [[nodiscard]] bool wanted() const;
  void poll();
  bool burst(bool rung);
  bool spin(const Scene& scene, bool rung);
  bool sleep(std::uint32_t ticket, const Nap& nap);

  Gate& gate_;
  Bell& bell_;
  const Duties duties_;

  // The thread's own.
  NapPolicy naps_;
  BurstPolicy bursts_;
  std::uint64_t seen_releases_ = 0;
  std::uint64_t seen_activity_ = 0;
  Clock::time_point last_look_;
  bool program_quiet_ = false;  // No MPI call began or ended between the last two looks.
  bool just_spun_ = false;

  // Written by the owner. `quit_` is followed by a ring, which orders it; the others are hints.
  std::atomic<bool> quit_{false};
  std::atomic<bool> spin_, always_wanted_;
  // Written by the thread, for statistics only.
  alignas(kNoFalseSharing) std::atomic<std::uint64_t> polls_{0};
  std::atomic<std::uint64_t> wakeups_{0};
  std::atomic<bool> parked_{false};

  pid_t thread_id_ = 0;
  std::thread thread_;
};

}  // namespace overlap::progress
