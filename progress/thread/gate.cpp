#include "progress/thread/gate.hpp"

#include <linux/membarrier.h>

#include <stdexcept>

namespace overlap::progress {
namespace {

// A thread on another CPU leaves within one poll, and waking from a sleep can take this long.
constexpr Duration kSpinBeforeSleeping = 50us;
constexpr int kCallsPerBarrier = 64;

bool membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }

}  // namespace

bool Gate::has_membarrier() {
  static const bool works = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
                            membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
  return works;
}

Gate::Gate(Bell& bell, bool use_membarrier) : bell_{bell}, use_membarrier_{use_membarrier} {
  if (!use_membarrier) bell.attention.fetch_or(Bell::kClaimed);
}

Caller& Gate::admit() {
  for (Caller* each = first_.load(); each != nullptr; each = each->next) {
    if (!each->in_use.load() && !each->in_use.exchange(true)) return *each;
  }
  const std::size_t index = admitted_++;
  Caller& caller = index < bell_.callers.size() ? bell_.callers[index] : *new Caller{};
  caller.in_use = true;
  caller.next = first_.load();
  while (!first_.compare_exchange_weak(caller.next, &caller)) continue;
  return caller;
}

void Gate::hold(Duration limit) {
  bell_.holds.fetch_add(1);
  wait_for_thread(limit);
}

void Gate::enter(Caller& caller, Role role) {
  if (try_enter(bell_, caller, caller.now(), role)) return;
  caller.call.store(caller.now().entered(role).word);
  if (use_membarrier_ && ++calls_under_claim_ > kCallsPerBarrier) {
    bell_.attention.fetch_and(~Bell::kClaimed);
  }
  wait_for_thread(kForever);
}

void Gate::wait_for_thread(Duration limit) {
  std::uint32_t seen = bell_.attention.load();
  if ((seen & Bell::kPolling) == 0) return;
  // A thread that shares this CPU cannot leave until we sleep.
  const bool is_elsewhere = bell_.knock.load() >= Bell::kLent || bell_.help.load() == Help::ring;
  for (const Time begin = Clock::now(); (seen & Bell::kPolling) != 0; seen = bell_.attention) {
    const Duration waited = Clock::now() - begin;
    if (waited > limit) return;
    if (is_elsewhere && waited < kSpinBeforeSleeping) {
      cpu_relax();
    } else if (bell_.attention.compare_exchange_strong(seen, seen | Bell::kGateWaiter)) {
      futex_wait(bell_.attention, seen | Bell::kGateWaiter, limit);
    }
  }
}

const Caller* Gate::inside() const {
  const Caller* each = first_.load();
  while (each != nullptr && !Call{each->call.load()}.inside()) each = each->next;
  return each;
}

bool Gate::try_take() {
  if (!open()) return false;
  const bool was_claimed =
      (bell_.attention.fetch_or(Bell::kClaimed | Bell::kPolling) & Bell::kClaimed) != 0;
  const bool fenced = was_claimed || membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
  calls_under_claim_.store(0, kRelaxed);
  if (fenced && open()) return true;
  give_way();
  if (!fenced) throw std::runtime_error{"the kernel now refuses membarrier"};
  return false;
}

bool Gate::try_take_beside() {
  bell_.attention.fetch_or(Bell::kPolling);
  if (!held()) return true;
  give_way();
  return false;
}

void Gate::give_way() {
  if ((bell_.attention.fetch_and(~(Bell::kPolling | Bell::kGateWaiter)) & Bell::kGateWaiter) != 0) {
    futex_wake(bell_.attention);
  }
}

}  // namespace overlap::progress
