#include "micro/measure/sampler.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <array>
#include <cmath>
#include <utility>

#include "micro/cli/errors.hpp"
#include "micro/job/accelerator.hpp"

namespace overlap::micro {
namespace {

// The fraction of a case's budget at which warming up is cut short.
constexpr double kWarmupEnd = 0.04;
// Even on a loaded machine, some start among so many finds every rank on its CPU.
constexpr long kMostLateInARow = 1000;

}  // namespace

Sampler::Sampler(Session& session, Operation& operation, const Case& planned)
    : session_{session},
      operation_{operation},
      label_{planned.label},
      side_{planned.side.value_or(operation.side())},
      computes_{session.options().compute_on == Side::all || side_ == Side::all ||
                side_ == session.options().compute_on},
      meter_{planned.plain ? operation.threads() : omp_get_max_threads()} {
  if (session_.job().gpu) ModeSwitch::set_hook(on_poll, this);
}

Sampler::~Sampler() {
  if (session_.job().gpu) ModeSwitch::clear_hook();
}

void Sampler::on_poll(void* sampler) {
  Sampler& self = *static_cast<Sampler*>(sampler);
  if (self.thread_failure_) return;
  try {
    // The current device is per thread, and a GPU-aware MPI uses the one of the thread that polls.
    if (!std::exchange(self.thread_has_device_, true)) self.session_.job().gpu->device().select();
    self.operation_.advance();
  } catch (...) {
    self.thread_failure_ = std::current_exception();
  }
}

void Sampler::enter(const Mode& mode) {
  mode_ = mode;
  session_.modes().enter(mode);
  session_.check_strategies();
  meter_.find_others();
}

bool Sampler::warm_up() {
  enter(Mode::none);
  const long wanted = session_.options().warmups;
  for (long i = 0; i < wanted && (i == 0 || session_.budget_used() < kWarmupEnd); ++i) {
    if (!sample(true, 0)) return false;
  }
  return true;
}

std::optional<Timing> Sampler::take(bool communicate, const Timed& timed) {
  for (long late = 0;; ++late) {
    if (late == kMostLateInARow) {
      session_.fail(fmt::format("--start clock: some rank was late for {} samples in a row", late));
    }
    if (communicate) operation_.prepare(++round_);
    const auto before_start = Clock::now();
    if (!session_.agree()) return std::nullopt;
    start_.keep_in_step();

    // The meter's system calls lie outside the start and the collective that ends `timed`, so that
    // no rank waits for another's.
    const ThreadMeter::Reading reading = meter_.read();
    const bool is_late = start_.wait();
    Timing timing = timed(before_start);
    const ThreadUse use = meter_.since(reading);

    if (communicate) verify();
    const double weight = computes_ ? 1 : 0;
    std::array sums{is_late ? 1.0 : 0.0, weight, weight * use.other_cpu_us,
                    weight * use.other_wakeups};
    if (!session_.agree(sums)) return std::nullopt;
    const auto [late_ranks, ranks, cpu_us, wakeups] = sums;
    if (late_ranks > 0) continue;
    timing.thread_cpu_us = cpu_us / std::max(1.0, ranks);
    timing.wakeups = wakeups / std::max(1.0, ranks);
    timing.late = late;
    return timing;
  }
}

std::optional<Timing> Sampler::sample(bool communicate, double work_us) {
  if (!communicate) return compute_alone(work_us);
  return take(true, [&](Clock::time_point) { return time_step(computes_ ? work_us : 0); });
}

Timing Sampler::time_step(double work_us) {
  const bool in_parts = operation_.parts() > 0;
  Clock::duration marking{};
  const auto begin = Clock::now();
  operation_.post();
  const auto posted = Clock::now();
  if (in_parts) {
    marking = compute_in_parts(work_us);
  } else {
    compute(work_us);
  }
  const auto computed = Clock::now();
  operation_.complete();
  const auto end = Clock::now();

  std::array times{microseconds(end - begin),
                   computes_ ? microseconds(computed - posted - marking) : 0,
                   microseconds(posted - begin + marking), microseconds(end - computed)};
  const OwnTimes own{times[0], computes_ ? times[1] : NAN};
  session_.comm().max(times);
  return {.total_us = times[0],
          .compute_phase_us = times[1],
          .post_us = times[2],
          .wait_us = times[3],
          .own = own};
}

// A thread that cannot be stopped for a baseline makes the compute longer here too, and the time
// that it takes would then count as hidden. So beside any other thread, only the time in which the
// work itself ran counts; on crowded CPUs, that of all who share one.
std::optional<Timing> Sampler::compute_alone(double work_us) {
  return take(false, [&](Clock::time_point) {
    const ThreadMeter::Reading reading = meter_.read();
    const auto begin = Clock::now();
    compute(computes_ ? work_us : 0);
    double time_us = computes_ ? microseconds(Clock::now() - begin) : 0;
    const ThreadUse use = meter_.since(reading);
    if (use.other_cpu_us > 0 && !session_.options().gpu.computes) {
      time_us = std::min(time_us, use.own_cpu_us * std::max(1.0, session_.job().threads_per_cpu));
    }
    return Timing{session_.comm().max(time_us)};
  });
}

void Sampler::verify() try {
  operation_.deliver(session_.comm());
  operation_.verify(round_);
} catch (const WrongData& error) {
  session_.fail(fmt::format("wrong data on rank {} in {}: {}", session_.comm().rank(),
                            describe(label_), error.what()));
}

template <class Work>
void Sampler::with_progress(Work work) {
  session_.modes().start();
  try {
    work();
  } catch (...) {
    session_.modes().stop();  // Before the operation that the thread advances is destroyed.
    throw;
  }
  session_.modes().stop();
  if (thread_failure_) std::rethrow_exception(thread_failure_);
}

void Sampler::compute(double work_us) {
  with_progress([&] { run_work(work_us); });
}

double Sampler::timed_compute(double work_us) {
  const auto begin = Clock::now();
  compute(work_us);
  return microseconds(Clock::now() - begin);
}

Timing Sampler::timed_step() {
  const auto begin = Clock::now();
  operation_.post_whole();
  const auto posted = Clock::now();
  operation_.complete();
  const auto end = Clock::now();
  return {microseconds(end - begin), 0, microseconds(posted - begin), microseconds(end - posted)};
}

// Returns the time in the calls that mark the parts. Below MPI_THREAD_MULTIPLE, a thread must be
// stopped for each of them.
Clock::duration Sampler::compute_in_parts(double work_us) {
  const int parts = operation_.parts();
  Clock::duration marking{};
  const auto mark = [&](int part) {
    const auto begin = Clock::now();
    operation_.mark_ready(part);
    marking += Clock::now() - begin;
    if (mode_ == Mode::test) operation_.test();
  };
  if (session_.options().thread_level == ThreadLevel::multiple) {
    with_progress([&] {
      for (int part = 0; part < parts; mark(part++)) run_work(work_us / parts);
    });
  } else {
    for (int part = 0; part < parts; mark(part++)) compute(work_us / parts);
  }
  return marking;
}

// In mode `test`, the target of a one-sided operation cannot know when its origins are done, so it
// never stops testing.
void Sampler::run_work(double work_us) {
  const std::chrono::nanoseconds work{std::lround(work_us * 1e3)};
  if (mode_ != Mode::test) return session_.compute().run(work);
  IdleReceive idle;
  session_.compute().run(work, [&] {
    const Operation::Tested state = operation_.test();
    if (state == Operation::Tested::no_requests) idle.test();
    return state != Operation::Tested::done;
  });
}

CaseResult Sampler::result(std::vector<Row> rows, std::vector<Series> series) const {
  for (Row& row : rows) {
    row.start_error_us = start_.error_us();
    row.oversubscribed = session_.job().oversubscribed;
  }
  return {label_, std::move(rows), std::move(series), {}, side_};
}

}  // namespace overlap::micro
