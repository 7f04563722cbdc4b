#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "micro/measure/methods.hpp"
#include "micro/measure/summary.hpp"
#include "micro/measure/verdict.hpp"

namespace overlap::micro {
namespace {

using namespace std::chrono_literals;

// Many naps of a progress thread and many time slices of the scheduler long.
constexpr double kWorkUs = 40'000;
// Origins stop well before their targets do, so that only a delay makes an operation too late.
constexpr auto kTrafficTime = 30ms;
// Gaps are random, so that they cannot fall in step with a thread's naps.
constexpr auto kShortestGap = 500us;
constexpr auto kLongestGap = 1500us;
constexpr std::size_t kMostOperations = kTrafficTime / kShortestGap;
// An operation's latency, its post and its completion.
constexpr std::size_t kParts = 3;

class Passive {
 public:
  Passive(Session& session, Sampler& sampler)
      : session_{session}, operation_{sampler.operation()}, sampler_{sampler} {
    for (const Mode& mode : session.options().modes) {
      cells_.push_back({session.modes().placement(mode),
                        {.kind = "latency", .mode = mode},
                        {.kind = "total", .mode = mode}});
    }
  }

  void run() {
    if (!sampler_.warm_up()) return;
    const auto round = [&](const Session::Checkpoint& checkpoint) {
      if (!take_baselines()) return false;
      for (std::size_t i = 0; i < cells_.size(); ++i) {
        // Each mode is the first in turn.
        if (!take(cells_[(i + idle_.time_us.size()) % cells_.size()])) return false;
      }
      checkpoint(1);
      return true;
    };
    session_.take_rounds(round, [this] { return so_far(); });
    session_.record(so_far());
  }

 private:
  struct Cell {
    std::string placement;
    Series latency, compute;
  };

  [[nodiscard]] bool is_target() const { return operation_.side() == Side::receiver; }

  double timed_compute() {
    const auto begin = Clock::now();
    sampler_.compute(kWorkUs);
    return microseconds(Clock::now() - begin);
  }

  Timing timed_step() {
    const auto begin = Clock::now();
    operation_.post();
    const auto posted = Clock::now();
    operation_.complete();
    const auto end = Clock::now();
    return {microseconds(end - begin), 0, microseconds(posted - begin), microseconds(end - posted)};
  }

  bool take_baselines() {
    sampler_.enter(Mode::none);
    const auto idle = sampler_.sample(true, 0);
    const auto alone = sampler_.sample(false, kWorkUs);
    if (!idle || !alone) return false;
    idle_.add_whole(*idle);
    alone_.add_whole(*alone);
    return true;
  }

  // Returns when each one began, in microseconds from `zero`.
  std::vector<double> time_operations(Clock::time_point zero, std::span<double> times_us) {
    std::uniform_int_distribution gap_us{kShortestGap.count(), kLongestGap.count()};
    std::vector<double> begins_us;
    begins_us.reserve(kMostOperations);
    const auto end = Clock::now() + kTrafficTime;
    do {
      const auto due = Clock::now() + std::chrono::microseconds{gap_us(random_)};
      while (Clock::now() < due) continue;
      begins_us.push_back(microseconds(Clock::now() - zero));
      const Timing timing = timed_step();
      std::ranges::copy(std::array{timing.total_us, timing.post_us, timing.wait_us},
                        &times_us[kParts * (begins_us.size() - 1)]);
    } while (Clock::now() < end && begins_us.size() < kMostOperations);
    return begins_us;
  }

  bool take(Cell& cell) {
    sampler_.enter(cell.latency.mode);
    std::vector<Timing> operations;
    const auto phase =
        sampler_.take(true, [&](Clock::time_point zero) { return time_phase(zero, operations); });
    if (!phase) return false;
    cell.compute.add_whole(*phase);
    for (const Timing& operation : operations) cell.latency.add(operation);
    return true;
  }

  // Returns the targets' compute, and fills `operations` with those that count. No target begins
  // before any origin's `zero`.
  Timing time_phase(Clock::time_point zero, std::vector<Timing>& operations) {
    // Compute, the operations made, those that count, and the parts of each.
    std::array<double, 3 + kParts * kMostOperations> slowest{};
    const std::span times_us = std::span{slowest}.subspan<3>();
    std::vector<double> begins_us;
    if (is_target()) {
      slowest[0] = timed_compute();
    } else {
      begins_us = time_operations(zero, times_us);
    }

    // A delayed origin's last operations meet idle targets, and so many quick ones would outvote
    // the few that waited. The first always counts, so that the cell has a figure.
    const double shortest_us = -session_.comm().max(is_target() ? -slowest[0] : -HUGE_VAL);
    const auto in_time = static_cast<std::size_t>(std::max<std::ptrdiff_t>(
        1, std::ranges::lower_bound(begins_us, shortest_us) - begins_us.begin()));
    std::ranges::fill(times_us.subspan(kParts * in_time), 0);
    slowest[1] = static_cast<double>(begins_us.size());
    slowest[2] = static_cast<double>(in_time);
    session_.comm().max(slowest);

    // A target can check its sums only if every origin has added equally often.
    const auto count = static_cast<std::size_t>(slowest[1]);
    for (std::size_t made = begins_us.size(); !is_target() && made < count; ++made) timed_step();
    operation_.repeated(static_cast<long>(count));
    session_.comm().barrier();

    operations.clear();
    for (std::size_t i = 0; i < kParts * static_cast<std::size_t>(slowest[2]); i += kParts) {
      operations.push_back({times_us[i], 0, times_us[i + 1], times_us[i + 2]});
    }
    return {slowest[0]};
  }

  [[nodiscard]] Row summarise(const Cell& cell) const {
    const std::vector<double>& latencies_us = cell.latency.time_us;
    Row row = summarise_times(cell.compute);
    row.placement = cell.placement;
    row.comm_us = median(idle_.time_us);
    row.compute_us = median(alone_.time_us);
    row.slowdown = *row.total_us / *row.compute_us;
    row.post_us = median(cell.latency.post_us);
    row.wait_us = median(cell.latency.wait_us);
    row.latency_us = median(latencies_us);
    row.latency_mean_us = mean(latencies_us);
    row.latency_p99_us = quantile(latencies_us, 0.99);
    return row;
  }

  [[nodiscard]] CaseResult so_far() const {
    std::vector<Row> rows;
    std::vector<Series> series{idle_, alone_};
    for (const Cell& cell : cells_) {
      if (cell.compute.time_us.empty()) continue;
      rows.push_back(summarise(cell));
      series.insert(series.end(), {cell.compute, cell.latency});
    }
    CaseResult result = sampler_.result(std::move(rows), std::move(series));
    result.verdict = passive_verdict(result.rows);
    return result;
  }

  Session& session_;
  Operation& operation_;
  Sampler& sampler_;
  std::mt19937 random_{static_cast<unsigned>(session_.comm().rank())};
  Series idle_{.kind = "comm"}, alone_{.kind = "compute"};
  std::vector<Cell> cells_;
};

}  // namespace

void run_passive(Session& session, Sampler& sampler) { Passive{session, sampler}.run(); }

}  // namespace overlap::micro
