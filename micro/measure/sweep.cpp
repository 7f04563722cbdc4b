#include <algorithm>
#include <cmath>
#include <random>

#include "micro/measure/limits.hpp"
#include "micro/measure/methods.hpp"
#include "micro/measure/summary.hpp"
#include "micro/measure/verdict.hpp"

namespace overlap::micro {
namespace {

// The fractions of a case's budget by which each preparatory stage is cut short.
constexpr double kPilotEnd = 0.10;
constexpr double kFitEnd = 0.25;
// The pilot sets the scale of every row, so quick samples get more time to even out.
constexpr int kPilotSamples = 9;
constexpr int kMostPilotSamples = 2000;
constexpr double kPilotSeconds = 0.03;
// All rows share the communication baseline, so it gets more samples than any one of them.
constexpr int kCommSamplesPerRound = 3;
// A few microseconds of communication can take twice as long in the sweep as in the pilot, as the
// latency between two cores changes. A quick sweep is then taken again at the scale that it found.
constexpr double kRescaleRatio = 1.12;
constexpr double kQuickPassS = 2.5;
constexpr int kMostPasses = 3;
// Work that the scheduler interrupts several times, so that crowded ranks all end about together.
constexpr double kManySlicesUs = 15'000;

bool drifted(double from, double to, double ratio) {
  return to > from * ratio || from > to * ratio;
}

class Sweep {
 public:
  Sweep(Session& session, Sampler& sampler)
      : session_{session}, options_{session.options()}, sampler_{sampler} {}

  void run() {
    for (const Mode& mode : options_.modes) placements_[mode] = session_.modes().placement(mode);
    if (!sampler_.warm_up()) return;
    double scale_us = fixed() ? 0 : pilot(true, 0, kPilotEnd);
    for (int pass = 1;; ++pass) {
      const double begin_s = session_.case_seconds();
      lay_out_cells(scale_us);
      take_rounds();
      if (fixed() || session_.stopped() || pass == kMostPasses ||
          session_.budget_used() > kPilotEnd || session_.case_seconds() - begin_s > kQuickPassS) {
        break;
      }
      const double comm_us = median(series_.front().time_us);
      if (!drifted(scale_us, comm_us, kRescaleRatio)) break;
      scale_us = comm_us;
      sampler_.enter(Mode::none);
    }
    CaseResult result = so_far();
    if (!fixed() && std::ranges::any_of(result.rows, shows_overlap) &&
        drifted(scale_us, *result.rows.front().comm_us, 1.3)) {
      session_.warn(
          "The communication time drifted by over 30% after the compute was scaled to it: trust "
          "the measured compute time, not its percentage.");
    }
    session_.record(std::move(result));
  }

 private:
  struct Cell {
    std::size_t series;
    bool communicate;
    double work_us;
  };

  [[nodiscard]] bool fixed() const { return options_.compute.front().fixed; }

  // The median of a few samples with no thread; at least one, unless the run has stopped.
  double pilot(bool communicate, double work_us, double budget_end) {
    std::vector<double> times;
    const double until_s = session_.case_seconds() + (communicate ? kPilotSeconds : 0);
    while (const auto timing = sampler_.sample(communicate, work_us)) {
      times.push_back(timing->total_us);
      const bool enough = times.size() >= kMostPilotSamples ||
                          (times.size() >= kPilotSamples && session_.case_seconds() >= until_s);
      if (enough || session_.budget_used() > budget_end) break;
    }
    return times.empty() ? 1 : median(times);
  }

  // The work that takes `target_us` when all ranks do it at once: the best of a few corrections.
  double fit_work(double target_us) {
    double work_us = target_us;
    double best_work_us = work_us;
    double best_error = INFINITY;
    for (int attempt = 0; attempt < 6 && best_error > 0.03; ++attempt) {
      const double ratio = pilot(false, work_us, kFitEnd) / target_us;
      if (const double error = std::abs(std::log(ratio)); error < best_error) {
        best_error = error;
        best_work_us = work_us;
      }
      work_us /= ratio;
      if (session_.budget_used() > kFitEnd) return attempt == 0 ? work_us : best_work_us;
    }
    return best_work_us;
  }

  // How many times longer work takes than it was calibrated for, where timing the work itself
  // would mislead: on crowded CPUs, ranks do short work one after another, and none of them sees
  // the whole.
  std::optional<double> known_stretch() {
    if (!session_.job().oversubscribed) return std::nullopt;
    return pilot(false, kManySlicesUs, kFitEnd) / kManySlicesUs;
  }

  void lay_out_cells(double comm_us) {
    const auto add = [&](const Series& series, bool communicate, double work_us, int copies = 1) {
      blocks_[series.mode].insert(blocks_[series.mode].end(), copies,
                                  {series_.size(), communicate, work_us});
      series_.push_back(series);
    };
    blocks_.clear();
    series_.clear();
    add({.kind = "comm"}, true, 0, kCommSamplesPerRound);
    const std::optional<double> stretch = known_stretch();
    // A fixed time is never fitted, so that every launch does the same work.
    const double unit_us =
        fixed() ? 1e-3 : (stretch ? comm_us / *stretch : fit_work(comm_us)) / 100;
    for (const Amount amount : options_.compute) {
      const double work_us = unit_us * static_cast<double>(amount.value);
      if (stretch) least_compute_us_[amount] = work_us * *stretch;
      if (amount.value > 0) add({.kind = "compute", .amount = amount}, false, work_us);
      for (const Mode& mode : options_.modes) {
        add({.kind = "total", .amount = amount, .mode = mode}, true, work_us);
      }
    }
  }

  // A round visits each mode once, and its cells in a new order that is the same on every rank.
  void take_rounds() {
    std::vector<Mode> order;
    std::size_t cells = 0;
    for (const auto& [mode, block] : blocks_) {
      order.push_back(mode);
      cells += block.size();
    }
    std::mt19937 random{1};
    const auto round = [&](const Session::Checkpoint& checkpoint) {
      double taken = 0;
      for (const Mode& mode : order) {
        std::shuffle(blocks_[mode].begin(), blocks_[mode].end(), random);
        sampler_.enter(mode);
        for (const Cell& cell : blocks_[mode]) {
          if (!take(cell)) return false;
          checkpoint(++taken / static_cast<double>(cells));
        }
      }
      std::shuffle(order.begin(), order.end(), random);
      return true;
    };
    session_.take_rounds(round, [this] { return so_far(); });
  }

  bool take(const Cell& cell) {
    const auto timing = sampler_.sample(cell.communicate, cell.work_us);
    if (!timing) return false;
    Series& series = series_[cell.series];
    if (session_.comm().rank() == 0 || series.kind == "comm") series.add(*timing);
    if (series.kind == "total") series.own.push_back(timing->own);
    return true;
  }

  [[nodiscard]] CaseResult so_far() const {
    CaseResult result =
        sampler_.result(summarise_sweep(series_, placements_, least_compute_us_), series_);
    result.verdict = sweep_verdict(result.rows);
    return result;
  }

  Session& session_;
  const Options& options_;
  Sampler& sampler_;
  std::map<Mode, std::string> placements_;
  std::map<Amount, double> least_compute_us_;
  std::map<Mode, std::vector<Cell>> blocks_;  // The baselines go with `none`.
  std::vector<Series> series_;                // The first is `comm`; only rank 0 fills the rest.
};

}  // namespace

void run_sweep(Session& session, Sampler& sampler) { Sweep{session, sampler}.run(); }

}  // namespace overlap::micro
