// When the thread polls, for how long, and how it then sleeps. Pure: what happened and the time
// come in as arguments.
//
// The thread wakes on evidence that someone waits for this rank: a ring, or a descriptor that is
// ready. Wake-ups that turn out to be needless share a budget of under 1% of the rank's time, and
// while that is spent, nothing wakes it. Times are multiples of what a wake-up costs on this
// machine, which is measured.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "progress/wake/bell.hpp"

namespace overlap::progress {

using namespace std::chrono_literals;

// What ended a sleep. The values index the counts in the report.
enum class Source : std::uint8_t { event, doorbell, timer };

// What one burst of polls came to.
struct Burst {
  Duration length{};
  bool worked = false;
  bool unfinished = false;  // MPI was still working when time ran out.
  bool guessed = false;     // No poll said that it found work, so its time decided.
};

// What the thread found on one wake-up.
struct Wakeup {
  Source source = Source::timer;
  Clock::time_point at{};
  Demand::Bits demand = 0;
  Demand::Bits lately = 0;   // All that were set since the last wake-up.
  bool awaited = false;      // A rank of this node has knocked since then.
  bool held = false;         // Progress is stopped.
  bool called = false;       // The program has been through MPI since the last wake-up,
  bool polled = false;       // and has run its engine.
  int switches = 0;          // Of the descriptors, on or off, by the program.
  Clock::time_point left{};  // When the program last had the thread woken or set listening.
  // When the program first came back to MPI after a burst that found work.
  std::optional<Clock::time_point> returned{};
  std::optional<Burst> burst{};
  bool knows_descriptors = true;       // Those of the MPI, if it has any.
  std::optional<Duration> cpu_time{};  // The thread's, for a wake-up that found no work.
};

enum class Listen { no, now, after_next_call };

struct Sleep {
  Clock::time_point until;
  bool doorbell = false;       // Whether other ranks may end it.
  Listen listen = Listen::no;  // Whether descriptors may, while there is Demand::kRemote.
  Demand::Bits wake_on = 0;    // The demands for which the program ends it.
};

class Policy {
 public:
  // The budget grows by this fraction of the time,
  static constexpr int kBudgetShare = 128;
  // and saves up so many wake-ups, for the false alarms within one step of a starved program,
  static constexpr int kMostSaved = 16;
  // and owes so many at most, so that a program which changes phase is served within 50 ms.
  static constexpr int kMostOwed = 8;
  // A wake-up was needless if it found no work, or if the program came back to MPI this soon and so
  // would have done the work itself: a halo exchange across hosts with 200 us of compute.
  static constexpr int kSoon = 20;
  // A rank that rang was blocked, and gains whatever the delay would have been: NWChem.
  static constexpr int kSoonIfAwaited = 2;
  // And if it was this short, and ended this soon after the program left MPI, since the sender is
  // then in step, and computes as well: a put and a fence across hosts with 1 ms of compute.
  static constexpr int kShortBurst = 2;
  static constexpr int kInStep = 12;
  // A rank that stayed away this much longer after a ring was not merely late, so the next ring
  // need not wait for it: reads from a target that computes for 200 us.
  static constexpr int kLongStay = 4;
  // Those times count in wake-ups of at most this cost. Rare ones have cold caches and cost more,
  // which would keep them rare: reads from a target that computes for 2 ms.
  static constexpr Duration kMostWhenWarm = 20us;
  // But caches explain no more than this factor; the rest is a slow machine, whose program is slow
  // too: a get and a flush on an emulated fabric.
  static constexpr int kColdest = 3;
  // A needless wake-up that found work costs this many empty ones, since it works with cold caches:
  // a put and a fence across hosts with 200 us of compute.
  static constexpr int kCostWithWork = 2;
  // A burst waits this long at most for the next call of a rank that rang, which is polling and
  // so answers at once: a lock, a get and an unlock inside a node.
  static constexpr Duration kLongestLinger = 4us;
  // Switching the descriptors is one system call, and costs this fraction of a wake-up.
  static constexpr int kSwitchesPerWakeup = 16;

  // The timer's shortest period, while it finds work that nothing announces: a fabric without
  // events.
  static constexpr int kFastTick = 28;
  static constexpr Duration kLongestFastTick{1 << 20};
  // Nothing from afar hits without missing, so each hit pays for this many needless wake-ups: a
  // lock, a get and an unlock across hosts.
  static constexpr int kMissesPerHit = 3;
  // Once events have announced work, it speeds up only after so many certain hits in a row. One can
  // be a tick that met a request, and a burst with cold caches only looks like work.
  static constexpr int kHitsToDistrustEvents = 2;
  // It relaxes to this fraction of the time since its last hit, so that it is still fast for the
  // next read of a target that computes for 20 ms.
  static constexpr int kRelaxation = 16;
  // Otherwise the timer only makes up for what the other sources miss. Periods are powers
  // of two, so that a longer one's ticks are among a shorter one's.
  static constexpr Duration kSafetyTick{1 << 24};
  // With nothing in flight: under eight wake-ups a second.
  static constexpr Duration kIdleTick{1 << 27};

  // Waking for each packet loses much of the overlap: a 2 MiB allreduce at 10 Gbit/s. So after a
  // few events in quick succession, the thread ignores the next ones for this long, or until the
  // program's next call. A pause in which nothing piled up has only delayed an answer, and makes
  // the next rarer.
  static constexpr int kPause = 50;
  // Where another rank may need an answer. The longer one halves a 2 MiB allreduce's overlap.
  static constexpr int kShortPause = 12;
  // A request that meets a pause waits no longer than it would for the timer.
  static constexpr Duration kLongestPause = kLongestFastTick;
  static constexpr int kFewestEvents = 2, kMostEvents = 64;

  // Woken just after a post, it lets the program post the rest for this long. Answering between an
  // MPI_Irecv and an MPI_Isend makes the halves of an exchange over TCP take turns.
  static constexpr int kRestOfPosts = 2;

  // Linux lets the thread preempt only once the rank has run for as long as the thread did; one
  // that wakes sooner waits for the scheduler's next tick. So it sits that time out after a burst
  // this long: the first half of a large exchange across hosts.
  static constexpr int kLongBurst = 8;

  // `interval` replaces the timer's periods. Ticks fall on multiples of their period on the clock
  // that is `phase` ahead of Clock, so that a program's ranks all lose the same moment.
  Policy(std::optional<Duration> interval, Duration phase) : interval_{interval}, phase_{phase} {}

  // What a wake-up takes from the rank.
  [[nodiscard]] Duration cost() const { return cost_; }
  [[nodiscard]] Duration linger() const { return std::min(cost_ / 2, kLongestLinger); }
  // Whether the program stayed out of MPI for long after the last ring.
  [[nodiscard]] bool stays_away() const { return stays_away_; }
  [[nodiscard]] bool should_poll(const Wakeup& seen) const;
  // Once for each wake-up, after its burst.
  Sleep next(const Wakeup& seen, Clock::time_point now);

 private:
  void learn_cost(Duration cpu_time);
  void keep_accounts(const Wakeup& seen, bool is_free, Clock::time_point now);
  [[nodiscard]] Duration pause_length(const Wakeup& seen) const;
  [[nodiscard]] bool is_posting(const Wakeup& seen) const;
  bool should_pause(const Wakeup& seen);
  void note_how_work_came(const Wakeup& seen, Clock::time_point now);
  [[nodiscard]] Duration period(Clock::time_point now) const;
  Sleep plan(const Wakeup& seen, Clock::time_point now);
  [[nodiscard]] Clock::time_point tick(Duration period, Clock::time_point after) const;

  std::optional<Duration> interval_;
  Duration phase_;

  Duration cost_ = 20us;  // Until it is measured.
  int cost_step_ = 2;     // The next sample moves it by this fraction.
  Duration credit_ = kMostSaved * cost_;
  Clock::time_point last_wakeup_{};
  // Wake-ups that found work since the program was last in MPI. They are charged when it returns,
  // so that one absence is always served whole: the second kind only before `needed_from_`.
  int in_step_ = 0, unproven_ = 0;
  Clock::time_point needed_from_{};
  bool stays_away_ = false;

  bool dormant_ = true;     // Stopped, or with nothing in flight.
  bool unpolled_ = true;    // The program has made calls since the last burst that found nothing.
  bool announced_ = false;  // The last work from afar came with an event.
  bool was_long_ = false;   // The last burst.
  bool listened_ = false;   // In the last sleep.
  Clock::time_point last_work_{}, last_unannounced_{};
  int unannounced_hits_ = 0;
  int streak_ = 0, streak_for_pause_ = kFewestEvents;
  std::optional<Duration> burst_before_pause_;
};

// Most MPIs do not say whether a poll did anything, but one that did takes longer.
class BurstPolicy {
 public:
  // Open MPI runs its low-priority callbacks on every 8th call, and MPICH stops at the first layer
  // that had work.
  static constexpr int kQuietPolls = 8;
  // The program gets its core back at least this often, or every kLongBurst wake-ups' time on a
  // machine where one request takes that long.
  static constexpr Duration kLongest = 500us;

  // The burst outlasts its last work by `linger`, for a blocked rank's answer or next call.
  void begin(Clock::time_point now, Duration linger, Duration longest = kLongest);
  void linger_from(Clock::time_point now) { lingers_from_ = now; }
  // After each poll. `found_work` is true if that is certain.
  bool again(Clock::time_point now, bool found_work);
  Burst end();

 private:
  Clock::time_point begin_, last_poll_, last_work_, lingers_from_;
  Duration linger_{}, longest_{};
  Duration empty_poll_ = 1us;    // The fastest poll seen lately,
  Duration empty_burst_ = 20us;  // and a usual burst with no work, which includes cache misses.
  Duration until_quiet_{};
  int quiet_polls_ = 0;
  Burst burst_;
};

}  // namespace overlap::progress
