// The progress thread: one loop that obeys the policy. It knows nothing of MPI: polling is a
// function that it is given.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <optional>
#include <thread>

#include "placement/cpu_set.hpp"
#include "progress/thread/descriptors.hpp"
#include "progress/thread/gate.hpp"
#include "progress/thread/policy.hpp"
#include "progress/thread/unserved.hpp"

namespace overlap::progress {

// All run on the thread; the middle three only while it has the gate. Any may be empty.
struct Duties {
  std::function<void()> on_start;
  std::function<void()> before_burst;
  // Without it the thread only observes, and the program's calls must note the descriptors.
  std::function<void()> poll;
  // Lists descriptors that must be armed before each sleep. False if events are waiting already.
  std::function<bool(std::vector<int>&)> arm;
  std::function<void(const char* reason)> on_failure;  // The thread polls no more.
};

// What outlives one thread, and is shared with the program's.
struct Surroundings {
  Gate& gate;
  Descriptors& descriptors;
  Unserved& unserved;
};

struct Pace {
  bool spin = false;
  bool events = true;  // Whether to sleep on descriptors.
  std::optional<Duration> longest_nap;
};

using Wakeups = std::array<std::uint64_t, 3>;  // By Source.

struct EngineCounts {
  std::uint64_t polls = 0;
  Wakeups wakeups_by{};
  Duration cpu_time{};

  [[nodiscard]] std::uint64_t wakeups() const;
  EngineCounts operator+(const EngineCounts& other) const;
};

// Its methods are for one caller at a time.
class Engine {
 public:
  // Returns once the thread runs. It polls whenever the gate is open.
  Engine(const Surroundings& surroundings, Duties duties, const Pace& pace);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // These take effect at the thread's next wake-up.
  void set_spin(bool spin) { spin_.store(spin, std::memory_order_relaxed); }
  // Whether no other rank uses the thread's CPUs, so that they are free while this rank sleeps.
  void set_exclusive(bool exclusive) { exclusive_.store(exclusive, std::memory_order_relaxed); }
  // Returns the CPUs that it really got.
  [[nodiscard]] placement::CpuSet bind(const placement::CpuSet& cpus) const;

  EngineCounts counts();
  [[nodiscard]] bool spins() const { return spin_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool parked() const { return parked_.load(std::memory_order_relaxed); }

 private:
  void run(std::uint32_t answered);
  Observation look(Source source);
  bool core_is_free();
  void poll();
  void serve(Observation& seen);
  void observe(Observation& seen);
  bool spin(const Observation& seen, bool rung);
  Source sleep(std::uint32_t ticket, const Nap& nap);

  Gate& gate_;
  Bell& bell_;
  Descriptors& descriptors_;
  Unserved& unserved_;
  const Duties duties_;
  const bool events_;

  // The thread's own.
  Sleeper sleeper_;
  NapPolicy naps_;
  BurstPolicy bursts_;
  std::vector<int> armed_;
  std::uint64_t seen_releases_ = 0;
  std::uint64_t seen_activity_ = 0;
  long seen_preemptions_ = -1, seen_sleeps_ = -1;
  Clock::time_point asleep_since_, awake_since_ = Clock::now();
  bool core_was_free_ = false;
  bool program_quiet_ = false;  // No MPI call began or ended between the last two looks.
  bool just_spun_ = false;
  bool marked_by_event_ = false;

  // Written by the owner. `quit_` is followed by a ring, which orders it; the others are hints.
  std::atomic<bool> quit_{false};
  std::atomic<bool> spin_, exclusive_{false};
  // Written by the thread, for statistics only.
  alignas(kNoFalseSharing) std::atomic<std::uint64_t> polls_{0};
  std::array<std::atomic<std::uint64_t>, std::tuple_size_v<Wakeups>> wakeups_{};
  std::atomic<bool> parked_{false};

  pid_t thread_id_ = 0;
  std::thread thread_;
};

}  // namespace overlap::progress
