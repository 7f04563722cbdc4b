// Every timing rule of the thread: how long it polls, and how it then sleeps. Pure: what happened
// and the time come in as arguments.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "progress/thread/sleeper.hpp"

namespace overlap::progress {

using namespace std::chrono_literals;

// What one burst of polls came to.
struct Burst {
  Duration length{};
  bool announced = false;   // MPI found a descriptor ready.
  bool worked = false;      // It took clearly longer than an empty burst.
  bool unfinished = false;  // MPI was still working when time ran out.
  bool stuck = false;       // A descriptor stays ready, and MPI does nothing about it.
};

// What the thread found on one wake-up.
struct Observation {
  Source source = Source::timer;
  Demand::Bits demand = 0;
  bool awaited = false;     // Another rank waits for this one.
  bool held = false;        // Stopped.
  bool restarted = false;   // Started at some time since the last look.
  bool inside = false;      // The program is inside MPI.
  std::uint32_t calls = 0;  // Calls of the program that ran MPI's engine, since the last look.
  bool core_free = false;   // The wake-up took the CPU from nobody.
  Duration awake{};         // Since the wake-up.
  Burst burst;
};

struct Nap {
  Clock::time_point deadline;
  Demand::Bits ring_on = 0;  // For Gate::arm.
  bool watch = false;        // Whether MPI's descriptors end it.
  bool deaf = false;         // Whether not even a ring does.
  bool mute = false;         // Those that ended the last one should not end this one.
};

class NapPolicy {
 public:
  // The periods are powers of two, so that a longer one's ticks are among a shorter one's.

  // After a post, naps double from here, to get a transfer's opening handshakes done early.
  static constexpr Duration kFirstNap{1 << 17};
  // For work that nothing announces. A wake-up takes 10 to 35 us from the program on a virtual
  // machine, so this costs up to 3%; a longer one leaves buffers full and origins waiting.
  static constexpr Duration kBusyNap{1 << 20};
  // The longest while work may come unannounced, and while the program keeps calling MPI.
  static constexpr Duration kWaryNap{1 << 22};
  // The longest behind events or the doorbell, where it only makes up for a wrong guess.
  static constexpr Duration kNetNap{1 << 24};
  // With nothing in flight: under eight wake-ups a second.
  static constexpr Duration kIdleNap{1 << 27};
  // Empty ticks at kBusyNap before backing off. Unannounced work tends to come in runs.
  static constexpr int kPatientTicks = 64;

  // A wake-up that achieves nothing is charged this much, from a credit that grows with time. So
  // those take about 1% of the core, however often the program posts work and waits at once.
  static constexpr Duration kWasteCharge = 8ms;
  static constexpr Duration kMostCredit = 16 * kWasteCharge;
  // It grows this much faster while the program stays out of MPI, so one that computes for a
  // millisecond or two behind its work can always ring.
  static constexpr int kComputeBonus = 12;
  // A program whose MPI calls come this close together, beyond the few that post some work, gains
  // nothing from a thread that needs longer to wake.
  static constexpr Duration kOften = 20us;
  static constexpr std::uint32_t kFewCalls = 32;

  // On a shared CPU, the scheduler lets the thread preempt only once the rank has run for as long
  // as the thread did. Woken sooner, it waits for the scheduler's next tick, which is milliseconds
  // away. So the thread pauses until then, if its debt is this large or wake-ups come close
  // together.
  static constexpr Duration kBearableDebt = 400us;
  static constexpr Duration kSwitchTime =
      25us;  // What a wake-up takes before the thread can count.
  // After so many bursts in a row, the handshake is over and data is streaming. Events are then
  // ignored for kBusyNap at a time, so that one wake-up moves several packets; and for twice that
  // while bursts stay light. Not in a collective, where a late round leaves the link idle.
  static constexpr int kStreamBursts = 3;
  static constexpr Duration kLightBurst = 100us;
  // A series of small requests from another rank looks like a stream, and must not wait. Where
  // there can be one, pauses need a burst this long as proof of bulk, and may last this many times
  // as long.
  static constexpr Duration kBulkBurst = 150us;
  static constexpr int kBulkFactor = 24;
  // On a core that the rank does not use, naps start from this. Less would only be spinning.
  static constexpr Duration kFreeNap = 10us;

  // A spinning thread watches this long for the next start, which then needs no system call.
  static constexpr Duration kSpinAfterStop = 200us;
  // How often it looks at a program that is making MPI calls. Each look costs the program a cache
  // miss, and each hand-over of the baton an interrupt.
  static constexpr Duration kSpinnerNap = 50us;

  // `longest` replaces the periods from kBusyNap up. Ticks fall on multiples of their period on the
  // clock that is `phase` ahead of Clock, so that a program's ranks all lose the same moment.
  NapPolicy(std::optional<Duration> longest, Duration phase);

  // Whether the program moves its own work on, so that a burst would only be in its way.
  [[nodiscard]] bool self_driven(const Observation& seen, Clock::time_point now) const;
  // Whether a burst should stay for a rank that waits. One call may need several answers, but a
  // rank that has waited for long is waiting for something else.
  [[nodiscard]] bool worth_staying(const Observation& seen) const {
    return seen.source == Source::doorbell || period_ < kBusyNap;
  }
  // Call once for each wake-up, with one of these.
  Nap next(const Observation& seen, Clock::time_point now);
  Nap next_for_spinner(const Observation& seen, Clock::time_point now);

 private:
  void keep_accounts(const Observation& seen, Clock::time_point now);
  void tune_timer(const Observation& seen, Duration ceiling);
  Nap pause_instead(const Observation& seen, const Nap& nap, Clock::time_point now);
  Nap choose(const Observation& seen, bool often_inside, Clock::time_point now);
  Nap while_wanted(const Observation& seen, Clock::time_point now);
  [[nodiscard]] Duration limited(Duration period) const { return longest_.value_or(period); }
  [[nodiscard]] Duration at_most(Duration period) const {
    return std::min(period, limited(period));
  }
  [[nodiscard]] Clock::time_point tick(Duration period, Clock::time_point now) const;

  std::optional<Duration> longest_;
  Duration phase_;

  Duration period_;
  int patience_ = 0;
  bool events_announce_ = false;  // They have announced work at least once.
  Duration credit_ = kMostCredit;
  Clock::time_point last_look_{}, last_work_{};
  bool was_outside_ = false;
  Duration debt_{}, slept_{}, bulk_{};
  bool paused_ = false;
  int streak_ = 0;
};

// MPI does not say whether a poll did anything, but one that did takes longer.
class BurstPolicy {
 public:
  // Open MPI runs its low-priority callbacks on every 8th call, and MPICH stops at the first layer
  // that had work.
  static constexpr int kQuietPolls = 8;
  // A descriptor that is ready for so many quick polls in a row has nothing for MPI to do.
  static constexpr int kStuckPolls = 32;
  // The program gets its core back at least this often.
  static constexpr Duration kLongestBurst = 500us;
  // But a pause in which another rank is blocked stops two, so then it may be this long.
  static constexpr Duration kLongestAwaitedBurst = 1500us;
  // For a rank that rang and still waits: about two wake-ups' worth, since it would ring only once.
  static constexpr Duration kPatience = 50us;
  // After it is served: long enough for the next operation of a tight loop to need no wake-up.
  static constexpr Duration kLinger = 3us;

  void begin(Clock::time_point now);
  // Call after each poll. `ready` is whether it found a descriptor ready, and `arrivals` is the
  // bell's.
  bool again(Clock::time_point now, bool ready, bool someone_waits, std::uint32_t arrivals);
  Burst end();

 private:
  Clock::time_point begin_, last_poll_, last_work_, last_waiter_;
  Duration empty_poll_ = 1us;     // The fastest poll seen lately,
  Duration empty_burst_ = 100us;  // and the fastest burst, which includes filling the caches.
  int quiet_polls_ = 0;
  int stuck_polls_ = 0;
  std::uint32_t arrivals_ = 0;
  Burst burst_;
};

}  // namespace overlap::progress
