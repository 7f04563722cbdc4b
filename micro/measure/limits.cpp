#include "micro/measure/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "micro/job/build_facts.hpp"

namespace overlap::micro {
namespace {

// Below this, the clock reads in a sample and a cache miss or two are a visible part of it.
constexpr double kShortestSoundUs = 10;
// A percentage that is less certain than this cannot tell a quarter hidden from three quarters. A
// sure loss is worth showing with three times that, and a large one in proportion.
constexpr double kWidestIntervalPoints = 50;
// No more than all can be hidden, so beyond some noise a baseline was disturbed.
constexpr double kMostOverlapPct = 110;
// A loss of many times the shorter part is a stall, and its percentage says only how short that is.
constexpr double kLeastOverlapPct = -1000;

template <class Predicate>
bool any_sweep_row(const Results& results, Predicate holds) {
  return std::ranges::any_of(results.cases, [&](const CaseResult& each) {
    return std::ranges::any_of(each.rows, [&](const Row& row) { return row.amount && holds(row); });
  });
}

}  // namespace

bool shows_overlap(const Row& row) {
  if (!row.overlap_pct || row.oversubscribed || *row.overlap_pct > kMostOverlapPct ||
      *row.overlap_pct < kLeastOverlapPct ||
      std::min(*row.comm_us, *row.compute_us) < kShortestSoundUs) {
    return false;
  }
  const Interval interval = row.overlap_ci_pct.value_or(Interval{0, 0});
  const double width = interval.high - interval.low;
  if (width <= kWidestIntervalPoints) return true;
  return interval.high < 0 && width <= std::max(3 * kWidestIntervalPoints, -*row.overlap_pct / 2);
}

std::string overlap_legend() {
  return fmt::format(
      "No overlap is given where a part is under {} us, or the figure is mostly noise.",
      kShortestSoundUs);
}

std::vector<std::string> setup_limits(const Results& results, const Job& job) {
  std::vector<std::string> limits;
  const bool sweeps = any_sweep_row(results, [](const Row&) { return true; });
  if (job.oversubscribed) {
    limits.push_back(fmt::format(
        "The CPUs are oversubscribed ({:.3g} computing threads on each), so the times mostly "
        "measure the scheduler{}. Give each rank a core, and see OMP_NUM_THREADS.",
        job.threads_per_cpu, sweeps ? ", and show no overlap" : ""));
  }
  if (!sweeps) return limits;
  if (!any_sweep_row(results, [](const Row& row) { return *row.comm_us >= kShortestSoundUs; })) {
    limits.push_back(fmt::format(
        "Communication of under {} us is too short to show overlap: compare the totals.",
        kShortestSoundUs));
  }
  if (job.hosts.size() == 1 && !job.link_rate && !job.gpu &&
      !any_sweep_row(results, [](const Row& row) { return row.placement == "dedicated"; })) {
    limits.emplace_back(
        "On one node, communication is CPU work, which only a thread on a spare core can hide.");
  }
  if (limits.empty()) return limits;
  limits.push_back(fmt::format(
      "To see overlap, use two nodes, or emulate them: overlap_link --nodes 2 {} -np 2 {} {}",
      kLauncher, results.benchmark, results.example));
  return limits;
}

}  // namespace overlap::micro
