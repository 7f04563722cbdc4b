#include "progress/wake/doorbell.hpp"

#include <sched.h>

#include <algorithm>
#include <utility>

namespace overlap::progress {
namespace {

bool could_help(const Bell& bell, Need need) {
  return !Bell::inside(bell.calls.load(std::memory_order_relaxed)) &&
         (need != Need::message ||
          (bell.demand.load(std::memory_order_relaxed) & Demand::kRequests) != 0);
}

void knock(Bell& bell, bool new_access) {
  if (bell.holds.load(std::memory_order_relaxed) != 0) return;
  if (new_access) bell.accesses.fetch_add(1);
  bell.knocks.fetch_add(1);
  if (!bell.asleep.load() || !bell.asleep.exchange(false)) return;
  bell.rung_from.store(sched_getcpu() + 1, std::memory_order_relaxed);
  if (!bell.ring()) bell.asleep = true;
  bell.rung_from.store(0, std::memory_order_relaxed);
}

}  // namespace

bool Waiter::due(Clock::time_point now, Duration cost) {
  if (begin_ == Clock::time_point{}) {
    begin_ = this_look_ = now;
  } else if (now - this_look_ < std::clamp((now - begin_) / 4, cost / 2, kLongestGap * cost)) {
    return false;
  }
  last_look_ = std::exchange(this_look_, now);
  return true;
}

void Waiter::look(Peer& peer, Need need, Duration cost) {
  const bool one_sided = need == Need::one_sided;
  // Most waits are over by the second look, and so cost the peer no cache miss.
  if (this_look_ == begin_ && !(one_sided && peer.was_absent)) return;
  Bell& bell = *peer.bell;
  const std::uint32_t turns = bell.turns.load(std::memory_order_relaxed);
  if (std::exchange(peer.seen_turns, turns) != turns) peer.seen_at = this_look_;
  peer.was_absent = peer.seen_at != this_look_ && could_help(bell, need);
  if (!peer.was_absent) return;
  if (counts_unserved) bell.add_unserved(last_look_, this_look_);

  const Duration absent = this_look_ - (one_sided ? peer.seen_at : std::max(peer.seen_at, begin_));
  const bool at_once = one_sided && bell.stays_away.load(std::memory_order_relaxed);
  if (!at_once && absent < (one_sided ? kOneSidedPatience : kMessagePatience) * cost) return;
  knock(bell, one_sided && !std::exchange(knocked_, true));
}

void Waiter::knock_unasked(Peer& peer, Need need) {
  if (could_help(*peer.bell, need)) knock(*peer.bell, false);
}

}  // namespace overlap::progress
