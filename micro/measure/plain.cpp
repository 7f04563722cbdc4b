#include <algorithm>
#include <cmath>
#include <utility>

#include "micro/measure/methods.hpp"
#include "micro/measure/summary.hpp"

namespace overlap::micro {
namespace {

// Long beside the clock and the ranks' uneven start, and short enough for most to go undisturbed.
constexpr double kBatchUs = 1000;
// In case a step takes no time that the clock can see.
constexpr long kMostSteps = 1 << 16;
// The fewest that have a 99th percentile.
constexpr long kTailSteps = 100;

class Plain {
 public:
  Plain(Session& session, Sampler& sampler, const PlainFigures& figures)
      : session_{session}, operation_{sampler.operation()}, figures_{figures}, sampler_{sampler} {}

  void run() {
    const std::vector<Mode>& modes = session_.options().modes;
    if (modes.front() != Mode::none || modes.back().is_strategy()) {
      session_.warn("Latency and bandwidth involve no compute, so they have only the mode none.");
    }
    if (!sampler_.warm_up()) return;
    if (figures_.in_batches) fit_batch();
    const auto round = [&](const Session::Checkpoint& checkpoint) {
      std::optional<Timing> timing = time_batch();
      if (!timing) return false;
      const auto legs = static_cast<double>(steps_ * figures_.legs);
      for (double* each :
           {&timing->total_us, &timing->thread_cpu_us, &timing->wakeups, &timing->own.time_us})
        *each /= legs;
      series_.add_whole(*timing);
      series_.own.push_back(timing->own);
      checkpoint(1);
      return true;
    };
    session_.take_rounds(round, [this] { return so_far(); });
    if (figures_.latency && steps_ > 1) time_tail();
    session_.record(so_far());
  }

 private:
  void step() {
    operation_.post();
    operation_.complete();
  }

  std::optional<Timing> time_batch() {
    return sampler_.take(true, [&](Clock::time_point) {
      const auto begin = Clock::now();
      for (long i = 0; i < steps_; ++i) step();
      const double own_us = microseconds(Clock::now() - begin);
      return Timing{.total_us = session_.comm().max(own_us), .own = {own_us}};
    });
  }

  // Twice, since the first steps also pay for cold caches.
  void fit_batch() {
    for (int attempt = 0; attempt < 2 && session_.budget_used() < 1; ++attempt) {
      const double step_us =
          time_batch().value_or(Timing{kBatchUs}).total_us / static_cast<double>(steps_);
      steps_ = std::lround(std::clamp(kBatchUs / step_us, 1.0, double{kMostSteps}));
    }
  }

  // Means hide the tail, so it comes from a batch of its own, which reads the clock at each step.
  void time_tail() {
    tail_us_.resize(std::max(kTailSteps, steps_));
    const auto timed = [&](Clock::time_point) {
      step();
      auto last = Clock::now();
      for (double& time_us : tail_us_) {
        step();
        const auto now = Clock::now();
        time_us = microseconds(now - std::exchange(last, now)) / figures_.legs;
      }
      session_.comm().max(tail_us_);
      return Timing{};
    };
    if (!sampler_.take(true, timed)) tail_us_.clear();
  }

  [[nodiscard]] CaseResult so_far() const {
    if (series_.time_us.empty()) return sampler_.result({}, {});
    Row row = summarise_times(series_);
    row.comm_us = row.total_us;
    if (figures_.latency) {
      row.latency_us = row.total_us;
      const std::vector<double>& single_us = steps_ > 1 ? tail_us_ : series_.time_us;
      if (!single_us.empty()) row.latency_p99_us = quantile(single_us, 0.99);
    }
    if (figures_.leg_bytes > 0) {
      row.bandwidth_mbps = figures_.leg_bytes / *row.total_us;
      if (figures_.bus_factor) row.bus_bandwidth_mbps = *row.bandwidth_mbps * *figures_.bus_factor;
    }
    return sampler_.result({row}, {series_});
  }

  Session& session_;
  Operation& operation_;
  const PlainFigures& figures_;
  Sampler& sampler_;
  long steps_ = 1;  // In a batch.
  Series series_{.kind = "comm"};
  std::vector<double> tail_us_;
};

}  // namespace

void run_plain(Session& session, Sampler& sampler, const PlainFigures& figures) {
  Plain{session, sampler, figures}.run();
}

}  // namespace overlap::micro
