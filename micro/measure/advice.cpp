#include "micro/measure/advice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "micro/job/build_facts.hpp"
#include "micro/measure/limits.hpp"
#include "micro/measure/verdict.hpp"

namespace overlap::micro {
namespace {

// Less than this can come from noise and warm caches alone.
constexpr double kSomeOverlapPct = 25;

template <class Predicate>
bool any_sweep_row(const Results& results, Predicate holds) {
  return std::ranges::any_of(results.cases, [&](const CaseResult& each) {
    return std::ranges::any_of(each.rows, [&](const Row& row) { return row.amount && holds(row); });
  });
}

// In the verdict's rows the figure decides. Among the many others, noise would always lift one, so
// there its whole interval must.
bool hid_something(const CaseResult& sweep) {
  const auto high = [](const Row& row) {
    return std::min(*row.comm_us, *row.compute_us) >= kShortestSoundUs &&
           *row.overlap_pct >= kSomeOverlapPct;
  };
  const auto surely_high = [](const Row& row) {
    return shows_overlap(row) && row.overlap_ci_pct && row.overlap_ci_pct->low >= kSomeOverlapPct;
  };
  return std::ranges::any_of(headline_rows(sweep.rows), high) ||
         std::ranges::any_of(sweep.rows, surely_high);
}

}  // namespace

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
      std::ranges::none_of(results.cases, hid_something) &&
      !any_sweep_row(results, [](const Row& row) { return row.placement == "dedicated"; })) {
    limits.emplace_back(
        "Little was hidden here. On one node, communication is CPU work, and hiding it takes a "
        "spare "
        "core, or that of a rank which waits.");
  }
  if (limits.empty()) return limits;
  limits.push_back(fmt::format(
      "To see overlap, use two nodes, or emulate them: overlap_link --nodes 2 {} -np 2 {} {}",
      kLauncher, results.benchmark, results.example));
  return limits;
}

}  // namespace overlap::micro
