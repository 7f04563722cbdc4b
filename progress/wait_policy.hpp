// How long the thread polls and how long it then sleeps. Pure: time comes in as arguments.
#pragma once

#include <chrono>
#include <optional>

#include "progress/gate.hpp"

namespace overlap::progress {

using namespace std::chrono_literals;

// What the thread found on one wake-up.
struct Scene {
  bool kicked = false;      // The program woke it.
  bool held = false;        // Stopped.
  bool restarted = false;   // Started at some time since the last look.
  bool inside = false;      // The program is inside MPI, or nearly always;
  bool blocked = false;     // and in the same call as at the last look.
  bool wanted = false;      // Communication may be in flight.
  bool dormant = false;     // It has no window, and has not waited in MPI since the last look.
  bool unfinished = false;  // The burst ended while MPI was working, or a ringer was waiting.
};

struct Nap {
  Duration length;
  Gate::WakeOn wake_on;
};

class NapPolicy {
 public:
  // A wake-up takes 20 to 35 us from the program on a virtual machine, so this costs about 3%. A
  // longer one leaves socket buffers full and off-node origins waiting.
  static constexpr Duration kBusyNap = 1100us;
  // With nothing in flight: under 1%, and the bound on any wait that no doorbell announces.
  static constexpr Duration kIdleNap = 4ms;
  // With no window either, only a small message can be waiting, so naps double up to this.
  static constexpr Duration kDormantNap = 16ms;
  // After a kick, naps double from here, to get a transfer's opening handshakes done early.
  static constexpr Duration kFirstNap = 100us;
  // A kick and its short naps add about four wake-ups. One in this time keeps them near 1% however
  // often the program starts work.
  static constexpr Duration kKickSpacing = 8ms;

  explicit NapPolicy(std::optional<Duration> longest = {});

  Nap next(const Scene& scene, Clock::time_point now);

 private:
  Duration busy_nap_, idle_nap_, dormant_nap_;
  Duration last_nap_, last_idle_nap_{};
  Clock::time_point next_kick_{};
};

// MPI does not say whether a poll did anything, but one that did takes longer.
class BurstPolicy {
 public:
  // Open MPI runs its low-priority callbacks on every 8th call, and MPICH stops at the first layer
  // that had work.
  static constexpr int kQuietPolls = 8;
  // The program gets its core back at least this often.
  static constexpr Duration kLongestBurst = 500us;
  // For a rank that rang and still waits: about two wake-ups' worth, since it would ring only once.
  static constexpr Duration kPatience = 50us;
  // After it is served: long enough for the next operation of a tight loop to need no wake-up.
  static constexpr Duration kLinger = 3us;

  void begin(Clock::time_point now);
  // Call after each poll.
  bool again(Clock::time_point now, bool someone_waits);
  [[nodiscard]] bool unfinished() const { return quiet_polls_ < kQuietPolls && timed_out_; }

 private:
  Clock::time_point begin_, last_poll_, last_work_, last_waiter_;
  Duration empty_poll_ = 1us;  // The fastest poll seen lately.
  int quiet_polls_ = 0;
  bool timed_out_ = false;
};

}  // namespace overlap::progress
