// How the thread sleeps between the wake-ups that its own rank pays for; a loan costs that rank
// nothing, and never comes here. Pure: what happened and the time come in as arguments.
//
// The thread listens to the network while the program has said that work may come from there. The
// wake-ups that turn out to be needless share a budget of under 1% of the rank's time. A timer
// makes up for whatever is missed.
#pragma once

#include <optional>

#include "progress/base/futex.hpp"

namespace overlap::progress {

// What the program has said that is worth doing although no rank of this node rings for it.
struct Demand {
  using Bits = std::uint32_t;
  // A large message, which needs a handshake and then room in a socket.
  static constexpr Bits kSends = 1, kReceives = 2, kMessages = kSends | kReceives;
  static constexpr Bits kRounds = 4;   // A collective, which needs the thread after each round.
  static constexpr Bits kAnswers = 8;  // A window or a hook, for which a request may come any time.
};

// What ended a sleep. The values index the counts in the report.
enum class Source : std::uint8_t { event, doorbell, timer };

// What one burst of polls came to.
struct Burst {
  Duration length{};
  bool worked = false;
  bool unfinished = false;             // MPI was still working when time ran out.
  std::size_t sent = 0, received = 0;  // Bytes, through sockets.
};

// What the thread found on one wake-up.
struct Wakeup {
  Source source = Source::timer;
  Time at{};
  Demand::Bits demand = 0;
  bool knocked = false;     // By a rank of this node that could not lend its core.
  bool started = false;     // By progress_start, since the last wake-up.
  bool stopped = false;     // Ever since then.
  bool called = false;      // The program has been through MPI since then.
  bool in_flight = false;   // It has a window, or may have a message on its way.
  bool has_events = false;  // The thread knows descriptors that announce work from afar,
  bool listened = false;    // and they were on.
  bool is_alert = false;    // It must hear of each demand: it spins, or has never armed a source.
  bool only_observes = false;
  bool all_can_ring = false;       // The job has no other node.
  int switches = 0;                // Of the descriptors, on or off, by the program.
  Time left{};                     // When the program last left MPI while there was demand.
  std::optional<Time> returned{};  // When it first came back to MPI since the last wake-up.
  Burst burst{};
  Duration cost{};  // What the wake-up took from the rank, beside its burst.
  // The program is blocked in a call that hides from every hook, and the thread rings for it.
  Time next_look = kNever;
  bool ended_hidden_wait = false;
};

enum class Listen { no, now, after_next_call };
enum class WakeOn { nothing, start, call, demand };  // What makes the program end a sleep.

struct Sleep {
  Time until;
  Listen listen = Listen::no;  // To the network, while there is demand.
  WakeOn wake_on = WakeOn::nothing;
  Time deaf_until{};  // To rings that this rank pays for.
};

class Policy {
 public:
  // The budget grows by this fraction of the time. It owes at most what so much time earns, so that
  // a program which changes phase is soon served again. It saves twice that, so that a few false
  // alarms are free.
  static constexpr int kBudgetShare = 256;
  static constexpr Duration kBudgetSpan = 32ms;
  // Work was needless if the program came back to MPI this soon, and so would have done it itself.
  // So were answers within half of this after it left, if no request followed: the sender is then
  // in step with this rank and is about to compute too, so nobody waits for them.
  static constexpr Duration kSoon = 600us;
  // Switching the descriptors is one system call, and costs this fraction of a wake-up.
  static constexpr int kSwitchesPerWakeup = 32;

  // The timer's periods are powers of two, so that a longer one's ticks are among a shorter one's.
  // After it has found work that nothing announced, its period is kFastTick, or this fraction of
  // the time since then.
  static constexpr Duration kFastTick{1 << 20};
  static constexpr int kRelaxation = 16;
  // While anything may be in flight. With nothing, it is four times as long.
  static constexpr Duration kSafetyTick{1 << 25};

  // Once this much comes at a time, waking for each further packet would copy only what the
  // socket's buffer can hold anyway. So the thread pauses, for half of the stream's time so far:
  // the sender may be waiting for the end. It pauses for no longer than the buffer takes to fill.
  static constexpr std::size_t kPacketBytes = 32 << 10, kBufferBytes = 1 << 20;
  // In an exchange the partner most likely computes too, so a pause lasts as long as what was sent
  // takes at 1 Gbit/s, up to this. The shortest is an eighth of it.
  static constexpr Duration kLongestPause = 4ms;

  // `interval` replaces the timer's periods. Ticks fall on multiples of their period on the clock
  // that is `phase` ahead of Clock, so that a program's ranks all lose the same moment.
  Policy(std::optional<Duration> interval, Duration phase) : interval_{interval}, phase_{phase} {}

  // Whether the timer has found work that another source should have announced.
  [[nodiscard]] static bool came_unannounced(const Wakeup& seen);
  // Once for each wake-up, after its burst.
  Sleep next(const Wakeup& seen, Time now);

 private:
  void keep_accounts(const Wakeup& seen, Time now);
  Sleep plan(const Wakeup& seen, Time now);
  Duration pause(const Wakeup& seen, Time now);
  [[nodiscard]] Time next_tick(Duration period, Time now) const;

  std::optional<Duration> interval_;
  Duration phase_;

  Duration credit_ = 2 * kBudgetSpan / kBudgetShare;
  Time last_wakeup_{};
  Duration ahead_{};  // How much longer the thread has lately run than the rank.
  // The wake-ups that found work since the program was last in MPI. They are charged when it
  // returns, so that one absence is always served whole.
  struct {
    int count;
    Time first;
    Duration cost, in_step;
  } absence_{};
  struct {
    Time since;
    std::size_t sent, received;
  } stream_{};  // The wake-ups of this absence that have led to a pause, one after another.
  Time last_unannounced_{}, last_hidden_wait_{};
};

// When a burst ends. Most MPIs do not say whether a poll did anything, but one that did takes
// longer.
class BurstPolicy {
 public:
  // Open MPI runs its low-priority callbacks on every 8th call, and MPICH stops at the first layer
  // that had work.
  static constexpr int kQuietPolls = 8;
  // Whoever pays for the burst gets the core back this often.
  static constexpr Duration kLongestBurst = 500us;

  // With `linger`, a rank of this node waits for it. So it errs towards going on, and outlasts its
  // last work by that long.
  void begin(Time now, std::optional<Duration> linger = {});
  // After each poll. `found_work` is true if that is certain. Its time `in_kernel` says nothing.
  bool again(Time now, bool found_work, Duration in_kernel = {});
  Burst end();

 private:
  Time begin_, last_poll_, last_work_;
  Duration empty_poll_ = 1s;  // The fastest poll seen lately.
  Duration linger_{}, slow_poll_{}, margin_{}, excess_{};
  int quiet_polls_ = 0;
  bool worked_ = false;
};

}  // namespace overlap::progress
