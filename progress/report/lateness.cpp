#include "progress/report/lateness.hpp"

#include <sys/utsname.h>

#include <cstdio>
#include <fstream>
#include <utility>

namespace overlap::progress {

// By the effect, since from Linux 5.13 on only root can read the setting.
std::string why_late(const std::string& statistics, const std::string& kernel) {
  // A prompt thread waits for tens of microseconds, and one that cannot preempt for milliseconds.
  constexpr long long kLateNs = 1'000'000, kFewestRuns = 20;
  long long waited_ns = 0;
  long long runs = 0;
  std::sscanf(statistics.c_str(), "%*s %lld %lld", &waited_ns, &runs);
  if (runs < kFewestRuns || waited_ns / runs < kLateNs) return {};
  std::pair version{0, 0};
  std::sscanf(kernel.c_str(), "%d.%d", &version.first, &version.second);
  // EEVDF replaced CFS and its setting in 6.6, and heeds our short slice from 6.12.
  const char* cause = version < std::pair{6, 6} ? "sched_wakeup_granularity_ns is raised, or "
                      : version < std::pair{6, 12}
                          ? "Linux 6.6 to 6.11 does not let it preempt, or "
                          : "";
  return "its thread waited " + std::to_string(waited_ns / runs / 1000) +
         " us for a CPU at each wake-up: " + cause + "the node is oversubscribed";
}

std::string why_late(int thread_id) {
  std::ifstream file{"/proc/self/task/" + std::to_string(thread_id) + "/schedstat"};
  std::string statistics;
  std::getline(file, statistics);
  utsname system{};
  uname(&system);
  return why_late(statistics, system.release);
}

}  // namespace overlap::progress
