// What this process's threads have used of the CPUs. Needs no MPI.
#pragma once

#include <sys/types.h>

#include <set>
#include <vector>

namespace overlap::micro {

using Threads = std::set<pid_t>;

Threads all_threads();
// Those that exist now, and are not among `known`.
Threads threads_beyond(const Threads& known);
// Exact, even while the thread runs on another CPU. 0 once it has ended.
double cpu_time_us(pid_t thread);

struct ThreadUse {
  // Of all threads but the benchmark's own, including any that began or ended meanwhile.
  double other_cpu_us = 0;
  double other_wakeups = 0;  // Voluntary context switches.
  // Of the own thread that ran least. The others did the same work, and then spun in a barrier.
  double own_cpu_us = 0;
};

class ThreadMeter {
 public:
  // The benchmark's own threads are the caller's OpenMP team of that size.
  explicit ThreadMeter(int team_size);

  // Takes some 10 us, so it is for moments at which threads may have been started.
  void find_others();

  struct Reading {
    std::vector<double> own_us, others_us;
    double process_us = 0;
    long other_switches = 0;
  };
  [[nodiscard]] Reading read() const;
  [[nodiscard]] ThreadUse since(const Reading& begin) const;

 private:
  [[nodiscard]] long own_switches() const;

  std::vector<pid_t> own_;  // The first is the caller's.
  std::vector<pid_t> others_;
};

}  // namespace overlap::micro
