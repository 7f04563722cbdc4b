#include "progress/preload/plea.hpp"

#include <algorithm>
#include <utility>

namespace overlap::preload {
namespace {

using namespace std::chrono_literals;
using progress::Activity;
using progress::Duration;

// A peer that is making MPI calls gets about one wake-up's time to make the next.
constexpr Duration kWatch = 20us;
// A trusted one has more likely been interrupted, as by its own thread, than begun to compute.
constexpr Duration kWatchTrusted = 100us;
// Until calls are known to wait for it anyway, it gets only what the ring itself would cost.
constexpr Duration kGlance = 2us;
// Reading a peer's state costs both ranks a cache miss, a fifth of a short call. So a peer that
// has served this many calls by itself is read only now and then, until its thread runs.
constexpr int kTrusted = 256;
constexpr int kTrustLostByRing = 64;
// A ring for a message is wasted if the peer has not posted its half yet, so these are spaced.
constexpr Duration kMessageSpacing = 500us;
constexpr Duration kNudgeSpacing = 200us;
// A call that took this long, and ended this soon after a burst, was waiting for that burst.
constexpr Duration kStall = 50us;
constexpr Duration kReply = 30us;

bool stopped(const Bell& bell) { return bell.holds.load(std::memory_order_relaxed) != 0; }
bool in_burst(std::uint32_t bursts) { return bursts % 2 == 1; }

bool may_ring(Peer& peer, Duration spacing) {
  const auto now = Clock::now();
  if (now < peer.next_ring) return false;
  peer.next_ring = now + spacing;
  return true;
}

bool returns_to_mpi(const Bell& bell, std::uint64_t before, Duration limit) {
  for (const auto give_up = Clock::now() + limit; Clock::now() < give_up; progress::cpu_relax()) {
    const std::uint64_t now = bell.activity.load(std::memory_order_relaxed);
    if (Activity::driving(now) || Activity::finished(now) != Activity::finished(before)) {
      return true;
    }
  }
  return false;
}

}  // namespace

void Peer::nudge() {
  // The thread of a busy rank is polling already.
  if (stopped(*bell) || bell->busy.load(std::memory_order_relaxed)) return;
  if (Activity::inside(bell->activity.load(std::memory_order_relaxed))) return;
  if (may_ring(*this, kNudgeSpacing)) bell->ring();
}

void Plea::look(const Dependence& on, bool thread_ran) {
  Peer& peer = *on.peer;
  Bell& bell = *peer.bell;
  if (stopped(bell)) return;
  // Announced first: either we see the peer outside MPI, or it sees us when it leaves.
  const bool announced = on.cause == Cause::one_sided && peer.trust < kTrusted;
  if (announced) announce(bell);

  const std::uint64_t activity = bell.activity.load();
  const std::uint64_t finished = Activity::finished(activity);
  const bool program_ran = std::exchange(peer.seen_finished, finished) != finished;
  peer.lively = program_ran ? 2 : std::max(peer.lively - 1, 0);
  if (serves_itself(on, activity, thread_ran)) {
    peer.trust = std::min(peer.trust + 1, kTrusted);
    if (peer.trust >= kTrusted) peer.skips = kSkips;
    return;
  }
  if (on.cause != Cause::one_sided && !may_ring(peer, kMessageSpacing)) return;

  peer.trust = std::max(peer.trust - kTrustLostByRing, 0);
  if (!announced) announce(bell);
  bell.ring();

  // The ring takes microseconds, in which either of the peer's threads may have run.
  const std::uint32_t bursts = bell.bursts.load(std::memory_order_relaxed);
  const std::uint64_t after = bell.activity.load(std::memory_order_relaxed);
  if (in_burst(bursts) || Activity::driving(after)) return;
  const bool idle = !thread_ran && !program_ran && bursts == peer.seen_bursts && after == activity;
  witness_ = {&bell, on.need, bursts, idle ? Role::rung_while_idle : Role::rung, after, {}};
}

bool Plea::serves_itself(const Dependence& on, std::uint64_t activity, bool thread_ran) {
  const Peer& peer = *on.peer;
  if (Activity::driving(activity)) return true;
  if (on.cause == Cause::message && !peer.bell->busy.load(std::memory_order_relaxed)) return true;
  const bool trusted = peer.trust >= kTrusted;
  const bool likely_soon = trusted || (peer.lively > 0 && !in_burst(peer.seen_bursts));
  if (!likely_soon || std::exchange(watched_, true)) return false;
  if (trusted && (thread_ran || on.need->proven())) {
    return returns_to_mpi(*peer.bell, activity, kWatchTrusted);
  }
  return returns_to_mpi(*peer.bell, activity, on.need->proven() ? kWatch : kGlance);
}

void Plea::announce(Bell& bell) {
  if (announced_ == nullptr) {
    announced_ = &bell;
  } else {
    also_announced_.push_back(&bell);
  }
  bell.waiters.fetch_add(1);
  bell.arrivals.fetch_add(1);
}

void Plea::withdraw() {
  announced_->waiters.fetch_sub(1, std::memory_order_relaxed);
  for (Bell* bell : also_announced_) bell->waiters.fetch_sub(1, std::memory_order_relaxed);
}

void Plea::learn() {
  const Bell& bell = *witness_.bell;
  Need& need = *witness_.need;
  const std::uint32_t bursts = bell.bursts.load(std::memory_order_relaxed);
  const bool thread_ran = bursts != witness_.bursts;
  if (witness_.role == Role::untimed) {
    need.suspect();
  } else if (witness_.role == Role::timed) {
    const auto now = Clock::now();
    const Clock::time_point burst_end{Duration{bell.burst_end.load(std::memory_order_relaxed)}};
    need.tested(thread_ran && now - witness_.begin > kStall &&
                (in_burst(bursts) || now - burst_end < kReply));
  } else if (thread_ran || bell.activity.load(std::memory_order_relaxed) != witness_.activity) {
    need.target_ran();
  } else if (witness_.role == Role::rung_while_idle) {
    need.finished_alone();
  }
}

}  // namespace overlap::preload
