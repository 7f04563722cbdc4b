#include "micro/harness/sampler.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "delay/delay.h"
#include "micro/harness/errors.hpp"

namespace overlap::micro {

Sampler::Sampler(Session& session, Operation& operation, const Label& label)
    : session_{session},
      operation_{operation},
      label_{label},
      computes_{session.options().compute_on == Side::all || operation.side() == Side::all ||
                operation.side() == session.options().compute_on} {}

std::optional<Timing> Sampler::sample(bool communicate, double work_us) {
  const long work_ns = computes_ ? std::lround(work_us * 1e3) : 0;
  const ModeSwitch& modes = session_.modes();
  if (communicate) operation_.prepare(++round_);
  if (!session_.agree()) return std::nullopt;

  const auto begin = Clock::now();
  if (communicate) operation_.post();
  const auto posted = Clock::now();
  modes.start();
  ndelay(work_ns);
  modes.stop();
  const auto computed = Clock::now();
  if (communicate) operation_.complete();
  const auto end = Clock::now();

  std::array times{microseconds(end - begin), computes_ ? microseconds(computed - posted) : 0};
  session_.comm().max(times);
  if (communicate) {
    try {
      operation_.verify(round_);
    } catch (const WrongData& error) {
      session_.fail(fmt::format("wrong data on rank {} in {}: {}", session_.comm().rank(),
                                describe(label_), error.what()));
    }
    if (!session_.agree()) return std::nullopt;
  }
  return Timing{times[0], times[1]};
}

}  // namespace overlap::micro
