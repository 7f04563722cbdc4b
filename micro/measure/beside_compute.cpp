#include "micro/measure/beside_compute.hpp"

#include "micro/measure/summary.hpp"

namespace overlap::micro {
namespace {

class LatencyRounds {
 public:
  LatencyRounds(Session& session, Sampler& sampler, const BesideCompute& method)
      : session_{session}, sampler_{sampler}, method_{method} {
    for (const Mode& mode : session.options().modes) {
      cells_.push_back({session.modes().placement(mode),
                        {.kind = "latency", .mode = mode},
                        {.kind = "total", .mode = mode}});
    }
  }

  void run() {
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

  bool take_baselines() {
    sampler_.enter(Mode::none);
    const auto idle = method_.idle();
    const auto alone = sampler_.sample(false, method_.work_us);
    if (!idle || !alone) return false;
    idle_.add_whole(*idle);
    alone_.add_whole(*alone);
    return true;
  }

  bool take(Cell& cell) {
    sampler_.enter(cell.latency.mode);
    std::vector<Timing> operations;
    const auto phase =
        sampler_.take(true, [&](Clock::time_point zero) { return method_.busy(zero, operations); });
    if (!phase) return false;
    cell.compute.add_whole(*phase);
    cell.compute.own.push_back(phase->own);
    for (const Timing& operation : operations) cell.latency.add(operation);
    return true;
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
    method_.judge(result);
    return result;
  }

  Session& session_;
  Sampler& sampler_;
  const BesideCompute& method_;
  Series idle_{.kind = "comm"}, alone_{.kind = "compute"};
  std::vector<Cell> cells_;
};

}  // namespace

void run_beside_compute(Session& session, Sampler& sampler, const BesideCompute& method) {
  LatencyRounds{session, sampler, method}.run();
}

}  // namespace overlap::micro
