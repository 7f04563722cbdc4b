#include "progress/preload/doorbell/waiter.hpp"

#include <algorithm>
#include <utility>

namespace overlap::preload {
namespace {

using namespace std::chrono_literals;
using progress::Activity;
using progress::Demand;
using progress::Duration;

// A peer that is making MPI calls gets about one wake-up's time to make the next.
constexpr Duration kWatch = 20us;
// A trusted one has more likely been interrupted than begun to compute.
constexpr Duration kWatchTrusted = 100us;
// Until calls are known to wait for it anyway, it gets only what the ring itself would cost.
constexpr Duration kGlance = 2us;
// Reading a peer's state costs both ranks a cache miss, a fifth of a short call. So a peer that
// has served this many calls by itself is read only now and then, until its thread runs.
constexpr int kTrusted = 32;
// A ring for a message is wasted if the peer has not posted its half yet, so these are spaced.
constexpr Duration kMessageSpacing = 500us;
constexpr int kMostDoublings = 6;  // Of that spacing, for a peer whose compute phases are short.
constexpr Duration kEarlySpacing = 200us;
// For a rank that shows no work, whose thread then stays alert for about as long.
constexpr Duration kBlindSpacing = 4ms;
// A call that took this long, and ended this soon after a burst, was waiting for that burst.
constexpr Duration kStall = 50us;
constexpr Duration kReply = 30us;

bool stopped(const Bell& bell) { return bell.holds.load() != 0; }
bool in_burst(std::uint32_t bursts) { return bursts % 2 == 1; }

bool may_ring(Peer& peer, Duration spacing) {
  const auto now = Clock::now();
  if (now < peer.next_ring) return false;
  peer.next_ring = now + spacing;
  return true;
}

bool returns_to_mpi(const Peer& peer, std::uint64_t before, Duration limit) {
  for (const auto give_up = Clock::now() + limit; Clock::now() < give_up; progress::cpu_relax()) {
    const std::uint64_t now = peer.bell->activity.load(std::memory_order_relaxed);
    if (Activity::driving(now) || Activity::finished(now) != Activity::finished(before)) {
      return true;
    }
    if (peer.bell->bursts.load(std::memory_order_relaxed) != peer.seen_bursts) return false;
  }
  return false;
}

}  // namespace

void Peer::ring_early() {
  // The thread of a rank with work of its own is polling already.
  if (stopped(*bell) || bell->has(Demand::kWork)) return;
  if (Activity::inside(bell->activity.load(std::memory_order_relaxed))) return;
  if (may_ring(*this, kEarlySpacing)) bell->ring();
}

void Waiter::look(const Dependence& on, bool thread_ran) {
  Peer& peer = *on.peer;
  Bell& bell = *peer.bell;
  Peer::Trust& trust = on.trust();
  // A rank with a window fences when it leaves MPI: so either we see it outside, or it sees this.
  // A rank with a message in flight needs no such care, since its own thread is alert.
  const bool announced = on.cause == Cause::one_sided && trust.level < kTrusted;
  if (announced) {
    announce(bell);
  } else if (on.cause == Cause::one_sided) {
    bell.raise(Demand::kTrusted);
  }

  const std::uint64_t activity = bell.activity.load();
  const std::uint64_t finished = Activity::finished(activity);
  const bool program_ran = std::exchange(peer.seen_finished, finished) != finished;
  peer.lively = program_ran ? 2 : std::max(peer.lively - 1, 0);
  const bool blind = on.cause == Cause::synchronous && !bell.has(Demand::kWork);
  if (!blind && serves_itself(on, activity, thread_ran)) {
    if (trust.level >= kTrusted) trust.skips = kSkips;
    trust.level = std::min(trust.level + 1, kTrusted);
    return;
  }
  const Duration spacing = blind && Activity::driving(activity)
                               ? kBlindSpacing
                               : kMessageSpacing * (1 << peer.needless_rings);
  if (on.cause != Cause::one_sided && !may_ring(peer, spacing)) return;

  trust.level = 0;
  if (!announced) announce(bell);
  if (stopped(bell)) return;  // It rings itself when it starts.
  bell.ring();

  // The ring takes microseconds, in which either of the peer's threads may have run.
  const std::uint32_t bursts = bell.bursts.load(std::memory_order_relaxed);
  const std::uint64_t after = bell.activity.load(std::memory_order_relaxed);
  if (in_burst(bursts) || Activity::driving(after)) return;
  const bool idle = !thread_ran && !program_ran && bursts == peer.seen_bursts && after == activity;
  witness_ = {&bell, on.predictor, bursts, idle ? Role::rung_while_idle : Role::rung,
              after, {},           &peer};
}

bool Waiter::serves_itself(const Dependence& on, std::uint64_t activity, bool thread_ran) {
  const Peer& peer = *on.peer;
  if (Activity::driving(activity)) return true;
  if (on.cause != Cause::one_sided) {
    if (!peer.bell->has(Demand::kWork)) return true;
    // The message may be here already, and without a ring to save there is no reason to watch.
    if (Clock::now() < peer.next_ring) return false;
  }
  // A thread runs only while its program is not about to make a call.
  const bool trusted = on.trust().level >= kTrusted;
  const bool likely_soon =
      (trusted || peer.lively > 0) && !thread_ran && !in_burst(peer.seen_bursts);
  if (!likely_soon || std::exchange(watched_, true)) return false;
  const Duration limit = !on.predictor->proven() ? kGlance : trusted ? kWatchTrusted : kWatch;
  return returns_to_mpi(peer, activity, on.cause == Cause::anyone ? kGlance : limit);
}

void Waiter::announce(Bell& bell) {
  if (announced_ == nullptr) {
    announced_ = &bell;
  } else {
    also_announced_.push_back(&bell);
  }
  bell.announce();
}

void Waiter::withdraw() {
  announced_->withdraw();
  for (Bell* bell : also_announced_) bell->withdraw();
}

void Waiter::learn() {
  const Bell& bell = *witness_.bell;
  Predictor& predictor = *witness_.predictor;
  const std::uint32_t bursts = bell.bursts.load(std::memory_order_relaxed);
  const bool thread_ran = bursts != witness_.bursts;
  if (witness_.role == Role::rung || witness_.role == Role::rung_while_idle) {
    int& needless = witness_.peer->needless_rings;
    const bool came_back = bell.activity.load(std::memory_order_relaxed) != witness_.activity;
    needless = came_back ? std::min(needless + 2, kMostDoublings) : std::max(needless - 1, 0);
  }
  if (witness_.role == Role::untimed) {
    predictor.suspect();
  } else if (witness_.role == Role::timed) {
    const auto now = Clock::now();
    const Clock::time_point burst_end{Duration{bell.burst_end.load(std::memory_order_relaxed)}};
    predictor.tested(thread_ran && now - witness_.begin > kStall &&
                     (in_burst(bursts) || now - burst_end < kReply));
  } else if (thread_ran || bell.activity.load(std::memory_order_relaxed) != witness_.activity) {
    predictor.target_ran();
  } else if (witness_.role == Role::rung_while_idle) {
    predictor.finished_alone();
  }
}

}  // namespace overlap::preload
