#include "progress/thread/spinner.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "progress/base/thread.hpp"

namespace overlap::progress {

bool Spinner::may_go_on(Time now) {
  if (spin_.load() != Spin::while_cpu_is_free) return spins();
  if (spell_.since != Time{} && now - spell_.since < kSpell) return true;
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  const auto last = std::exchange(spell_, {now, cpu_time(), usage.ru_nivcsw});
  // A virtual CPU that the host takes away is no preemption.
  if (last.since == Time{} || spell_.preemptions == last.preemptions ||
      spell_.cpu_time - last.cpu_time > (now - last.since) * 3 / 4) {
    return true;
  }
  step_back_ = std::clamp<Duration>(2 * step_back_, 64 * kSpell, 1min);
  no_spin_until_.store(now + step_back_, kRelaxed);
  return false;
}

}  // namespace overlap::progress
