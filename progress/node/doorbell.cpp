#include "progress/node/doorbell.hpp"

#include <algorithm>
#include <utility>

#include "progress/node/loan.hpp"

namespace overlap::progress {
namespace {

bool is_absent(const Peer& peer, Time now) {
  const Caller& caller = peer.caller();
  return !caller.now().inside() && now - caller.polled_at.load(kRelaxed) > 2 * Waiter::kPatience;
}

}  // namespace

bool Waiter::is_due(Call call, Time now) {
  const bool tests_on = call.role() == Role::test && call_.role() == Role::test;
  if (has_begun() && call != call_ && !tests_on) end();
  call_ = call;
  if (has_begun()) return now >= next_look_;
  begin_ = last_work_ = now;
  next_look_ = now + kPatience + patience();
  // In a series of calls that each need the same absent rank, patience would be a third of the
  // time.
  return helped_ != nullptr && helped_->caller().now() == peers_call_ && patience() == Duration{};
}

Peer* Waiter::look(std::span<Peer* const> named, std::span<Peer> all, Time now, bool may_lend) {
  // A program that sends between its tests always leaves some work, and waits for none of it.
  const bool goes_on = was_answered_with_work() && rung_in_.others() == call_.others();
  if (goes_on) last_work_ = now, rings_since_work_ = -1, peers_work_ = rung_->bell->worked.load();
  Peer* const peer = goes_on && is_absent(*rung_, now) ? rung_ : next_absent(named, all, now);
  is_dear_ |= !may_lend;
  next_look_ = now + gap(now);
  was_first_named_ = !named.empty() && peer == named.front();
  if (peer == nullptr && std::exchange(was_long_, false)) next_look_ = now;
  if (peer == nullptr) return nullptr;
  if (peer->bell->help.load() == Help::none || peer->bell->holds.load() != 0) return peer;
  if (ring(*peer, now, may_lend) && (!is_dear_ || was_answered_with_work())) {
    next_look_ = Clock::now() + kPatience / 2;
  }
  return nullptr;
}

// Null at the end of a round.
Peer* Waiter::next_absent(std::span<Peer* const> named, std::span<Peer> all, Time now) {
  // A wait that names some ranks is seldom for another, and a short one even more seldom.
  const bool widen = named.empty() || now - begin_ >= kMostPatience;
  const std::size_t others = widen ? std::min(all.size(), kOthersPerRound) : 0;
  while (in_round_ < named.size() + others) {
    const bool is_named = in_round_++ < named.size();
    Peer* const peer = is_named ? named[in_round_ - 1] : &all[turn_++ % all.size()];
    if ((is_named || std::ranges::count(named, peer) == 0) && is_absent(*peer, now)) return peer;
  }
  in_round_ = 0;
  return nullptr;
}

// Returns whether it made a loan.
bool Waiter::ring(Peer& peer, Time now, bool may_lend) {
  Bell& bell = *peer.bell;
  // The thread is at work, or has been stopped.
  if (bell.knock.load() != Bell::kNoKnock || (bell.attention.load() & Bell::kPolling) != 0) {
    return false;
  }
  const Help help = bell.help.load();
  const bool lends = help == Help::lend && may_lend && !peer.refuses_loans.load();
  const bool costs_peer = !lends && help != Help::ring;
  const Duration least = call_.role() == Role::everyone ? kMostWhenDear : kMostPatience / 2;
  if (costs_peer && (now - begin_ < least || now < bell.deaf_until.load())) return false;
  // Another rank's loan polls for this one too, so many that wait disturb the peer no more than
  // one.
  const Time lent = bell.lent_at.load();
  if (lent != own_loan_ && lent > last_work_ && now - lent < gap(now) / 2) return false;

  const std::uint32_t work = bell.worked.load();
  const Call its_call = peer.caller().now();
  if (std::uint32_t none = Bell::kNoKnock; lends) {
    // So a rank that goes on to compute has the next tick of one other's thread at most.
    if (Peer* const last = std::exchange(guest_, &peer); last != &peer && last != nullptr) {
      send_home(*last->bell);
    }
    // Some MPIs do not show when a poll has taken a small message, so the thread stops too soon. In
    // a long wait for one rank that stays away, it may as well have the core nearly all the time.
    const bool is_long = was_first_named_ && call_.role() != Role::test &&
                         call_.role() != Role::everyone && rung_ == &peer &&
                         its_call == peers_call_ && gap(now) >= kMostPatience &&
                         now - last_work_ < kMostWhenDear;
    const Loan loan = lend_this_core(bell, is_long ? kMostPatience : Duration{});
    was_long_ |= is_long;
    if (loan == Loan::refused) peer.refuses_loans.store(true);
    if (loan != Loan::made) return false;
    bell.lent_at = own_loan_ = Clock::now();
  } else if (bell.knock.compare_exchange_strong(none, Bell::kRung)) {
    bell.ring();
  }
  is_dear_ = costs_peer || !may_lend || (lends && call_.role() == Role::test);
  rung_ = &peer, rung_in_ = call_, peers_call_ = its_call, peers_work_ = work;
  ++rings_since_work_;
  return lends;
}

bool Waiter::was_answered_with_work() const {
  return rung_ != nullptr && rung_->bell->worked.load() != peers_work_;
}

Duration Waiter::gap(Time now) const {
  const Duration quiet = now - last_work_;
  return is_dear_ ? std::clamp(quiet, kPatience, kMostWhenDear)
                  : std::clamp(quiet / 4, kPatience, 4 * kMostPatience);
}

bool Waiter::end() {
  // One more ring may follow the last that finds work. A single message can pass for none.
  const bool found_work =
      was_answered_with_work() || (last_work_ > begin_ && rings_since_work_ <= 0);
  const bool lent_from_test = call_.role() == Role::test && rung_ == guest_;
  const bool helped = rung_ != nullptr && rung_->caller().now() == peers_call_ &&
                      (found_work || (was_first_named_ && !lent_from_test));
  if (rung_ != nullptr) {
    const Duration most = lent_from_test ? kMostWhenDear : (is_dear_ ? 8 : 1) * kMostPatience;
    patience() = helped ? Duration{} : std::min(2 * patience() + kPatience, most);
  }
  helped_ = helped && found_work ? rung_ : nullptr;
  begin_ = {}, rung_ = nullptr, in_round_ = 0, rings_since_work_ = 0, is_dear_ = false;
  return helped;
}

}  // namespace overlap::progress
