#include "micro/job/threads.hpp"

#include <omp.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <filesystem>
#include <span>

#include "micro/job/host.hpp"

namespace overlap::micro {
namespace {

double read_clock_us(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) * 1e6 + static_cast<double>(time.tv_nsec) / 1e3;
}

std::vector<double> cpu_times_us(const std::vector<pid_t>& threads) {
  std::vector<double> times_us(threads.size());
  std::ranges::transform(threads, times_us.begin(), cpu_time_us);
  return times_us;
}

long switches_of(int who) {
  rusage usage{};
  getrusage(who, &usage);
  return usage.ru_nvcsw;
}

}  // namespace

Threads all_threads() {
  Threads threads;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/task"}) {
    threads.insert(std::stoi(entry.path().filename()));
  }
  return threads;
}

Threads threads_beyond(const Threads& known) {
  Threads threads = all_threads();
  std::erase_if(threads, [&](pid_t thread) { return known.contains(thread); });
  return threads;
}

// Linux's id for a thread's CPU clock, as pthread_getcpuclockid makes it from a pthread_t.
double cpu_time_us(pid_t thread) {
  constexpr int kSchedulerClockOfThread = 6;
  return read_clock_us(~thread * 8 + kSchedulerClockOfThread);
}

ThreadMeter::ThreadMeter(int team_size) : own_(team_size) {
#pragma omp parallel num_threads(team_size)
  own_[omp_get_thread_num()] = static_cast<pid_t>(syscall(SYS_gettid));
  std::erase(own_, 0);  // The runtime may grant fewer.
  find_others();
}

void ThreadMeter::find_others() {
  const Threads others = threads_beyond({own_.begin(), own_.end()});
  others_.assign(others.begin(), others.end());
}

long ThreadMeter::own_switches() const {
  long switches = switches_of(RUSAGE_THREAD);
  for (const pid_t worker : std::span{own_}.subspan(1)) switches += voluntary_switches(worker);
  return switches;
}

// The own threads are read before the process here, and after it in since(), so that what they use
// between two reads is never taken for another thread's.
ThreadMeter::Reading ThreadMeter::read() const {
  Reading reading;
  reading.other_switches = -own_switches();
  reading.other_switches += switches_of(RUSAGE_SELF);
  reading.own_us = cpu_times_us(own_);
  reading.others_us = cpu_times_us(others_);
  reading.process_us = read_clock_us(CLOCK_PROCESS_CPUTIME_ID);
  return reading;
}

// The process's clock includes threads that have come or gone, but lags by up to a tick for one
// that is running. Both it and the known threads' clocks can only understate, so the larger counts.
ThreadUse ThreadMeter::since(const Reading& begin) const {
  double known_us = 0;
  for (std::size_t i = 0; i < others_.size(); ++i) {
    known_us += std::max(0.0, cpu_time_us(others_[i]) - begin.others_us[i]);
  }
  double rest_us = read_clock_us(CLOCK_PROCESS_CPUTIME_ID) - begin.process_us;
  double least_us = INFINITY;
  for (std::size_t i = 0; i < own_.size(); ++i) {
    const double used_us = std::max(0.0, cpu_time_us(own_[i]) - begin.own_us[i]);
    rest_us -= used_us;
    least_us = std::min(least_us, used_us);
  }
  long switches = switches_of(RUSAGE_SELF) - begin.other_switches;
  switches -= own_switches();
  return {std::max(known_us, rest_us), static_cast<double>(std::max(0L, switches)), least_us};
}

}  // namespace overlap::micro
