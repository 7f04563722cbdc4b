#include "progress/wait_policy.hpp"

#include <algorithm>
#include <utility>

namespace overlap::progress {

NapPolicy::NapPolicy(std::optional<Duration> longest)
    : busy_nap_{longest.value_or(kBusyNap)},
      idle_nap_{longest.value_or(kIdleNap)},
      dormant_nap_{longest.value_or(kDormantNap)},
      last_nap_{busy_nap_} {}

Nap NapPolicy::next(const Scene& scene, Clock::time_point now) {
  using enum Gate::WakeOn;
  const bool may_kick = now >= next_kick_;
  const bool fresh = scene.kicked && may_kick;
  if (fresh) next_kick_ = now + kKickSpacing;
  const Gate::WakeOn wake_on = may_kick && !fresh ? new_work : nothing;
  const Duration previous = std::exchange(last_nap_, busy_nap_);
  const Duration previous_idle = std::exchange(last_idle_nap_, {});

  if (scene.held) {
    // While starts follow each other closely, a timer is cheaper than a system call for each.
    if (wake_on == nothing && scene.restarted) return {busy_nap_, nothing};
    return {kForever, new_work};
  }
  if (scene.blocked && previous == busy_nap_) return {kForever, leaving_mpi};
  if (!scene.wanted) {
    const bool longer = scene.dormant && wake_on == new_work;
    last_idle_nap_ = longer ? std::clamp(2 * previous_idle, idle_nap_, dormant_nap_) : idle_nap_;
    return {last_idle_nap_, wake_on};
  }
  // A program that is often inside MPI moves its own work on.
  if (scene.inside && !fresh && previous == busy_nap_) return {idle_nap_, wake_on};

  last_nap_ = std::min(fresh || scene.unfinished ? kFirstNap : 2 * previous, busy_nap_);
  return {last_nap_, wake_on};
}

void BurstPolicy::begin(Clock::time_point now) {
  begin_ = last_poll_ = last_work_ = now;
  last_waiter_ = now - kLinger;
  quiet_polls_ = 0;
  // An empty poll can become slower for good, as when unexpected messages pile up.
  empty_poll_ = std::min(2 * empty_poll_ + 1ns, kLongestBurst);
}

bool BurstPolicy::again(Clock::time_point now, bool someone_waits) {
  const Duration took = now - std::exchange(last_poll_, now);
  empty_poll_ = std::min(empty_poll_, took);
  if (took > 3 * empty_poll_ + 1us) {
    quiet_polls_ = 0;
    last_work_ = now;
  } else {
    ++quiet_polls_;
  }
  if (someone_waits) last_waiter_ = now;

  timed_out_ = now - begin_ > kLongestBurst;
  if (timed_out_) return false;
  return quiet_polls_ < kQuietPolls ||
         (now - last_waiter_ < kLinger && now - last_work_ < kPatience);
}

}  // namespace overlap::progress
