#include "micro/measure/sampler.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <utility>

#include "micro/cli/errors.hpp"
#include "micro/job/accelerator.hpp"

namespace overlap::micro {
namespace {

// The fraction of a case's budget at which warming up is cut short.
constexpr double kWarmupEnd = 0.04;

}  // namespace

Sampler::Sampler(Session& session, Operation& operation, const Label& label)
    : session_{session},
      operation_{operation},
      label_{label},
      computes_{session.options().compute_on == Side::all || operation.side() == Side::all ||
                operation.side() == session.options().compute_on} {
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

void Sampler::enter(Mode mode) {
  mode_ = mode;
  session_.modes().enter(mode);
}

bool Sampler::warm_up() {
  enter(Mode::none);
  const long wanted = session_.options().warmups;
  for (long i = 0; i < wanted && (i == 0 || session_.budget_used() < kWarmupEnd); ++i) {
    if (!sample(true, 0)) return false;
  }
  return true;
}

std::optional<Timing> Sampler::sample(bool communicate, double work_us) {
  if (!(communicate ? prepare() : session_.agree())) return std::nullopt;

  const auto begin = Clock::now();
  if (communicate) operation_.post();
  const auto posted = Clock::now();
  compute(computes_ ? work_us : 0);
  const auto computed = Clock::now();
  if (communicate) operation_.complete();
  const auto end = Clock::now();

  std::array times{microseconds(end - begin), computes_ ? microseconds(computed - posted) : 0,
                   microseconds(posted - begin), microseconds(end - computed)};
  session_.comm().max(times);
  if (communicate && !verify()) return std::nullopt;
  return Timing{times[0], times[1], times[2], times[3]};
}

bool Sampler::prepare() {
  operation_.prepare(++round_);
  return session_.agree();
}

bool Sampler::verify() {
  try {
    operation_.verify(round_);
  } catch (const WrongData& error) {
    session_.fail(fmt::format("wrong data on rank {} in {}: {}", session_.comm().rank(),
                              describe(label_), error.what()));
  }
  return session_.agree();
}

void Sampler::compute(double work_us) {
  const std::chrono::nanoseconds work{std::lround(work_us * 1e3)};
  if (mode_ == Mode::test) return compute_and_test(work);
  session_.modes().start();
  try {
    session_.compute().run(work);
  } catch (...) {
    session_.modes().stop();  // Before the operation that the thread advances is destroyed.
    throw;
  }
  session_.modes().stop();
  if (thread_failure_) std::rethrow_exception(thread_failure_);
}

// The target of a one-sided operation cannot know when its origins are done, so it never stops.
void Sampler::compute_and_test(std::chrono::nanoseconds work) {
  IdleReceive idle;
  session_.compute().run(work, [&] {
    const Operation::Tested state = operation_.test();
    if (state == Operation::Tested::no_requests) idle.test();
    return state != Operation::Tested::done;
  });
}

std::optional<double> Sampler::link_bytes() const {
  const Job& job = session_.job();
  return job.link_rate ? received_bytes(job.link_interface) : std::nullopt;
}

// In each round, some host must have received at least one message of the case's size.
void Sampler::check_link() {
  if (session_.stopped()) return;
  const std::optional<double> after = link_bytes();
  const double crossed =
      session_.comm().max(after && link_bytes_before_ ? *after - *link_bytes_before_ : -1);
  const double least =
      static_cast<double>(round_) * std::max(1.0, static_cast<double>(label_.size_bytes));
  if (crossed >= 0 && crossed < least / 2) session_.link_bypassed(label_);
}

}  // namespace overlap::micro
