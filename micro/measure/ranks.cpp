#include "micro/measure/ranks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "micro/measure/limits.hpp"

namespace overlap::micro {
namespace {

// All ranks do the same work, so a fifth more is clear. Their steps differ more by themselves, with
// the order in which their messages are served.
constexpr double kSlowComputeRatio = 1.2;
constexpr double kSlowStepRatio = 1.5;
// One sample of two can be a stall.
constexpr std::size_t kLeastSamplesToJudge = 3;
constexpr std::size_t kSlowestListed = 64;
constexpr std::size_t kMostNamedRanks = 4;
constexpr std::array kOwnTimes{&OwnTimes::time_us, &OwnTimes::compute_phase_us};

// Those of `ranks` that have this time, the fastest first.
std::vector<int> by_time(std::vector<int> ranks, const std::vector<OwnTimes>& times,
                         double OwnTimes::*time_us) {
  const auto time_of = [&](int rank) { return times[rank].*time_us; };
  std::erase_if(ranks, [&](int rank) { return std::isnan(time_of(rank)); });
  std::ranges::stable_sort(ranks, {}, time_of);
  return ranks;
}

// The lower median, so that it is a fast rank even where half are slow.
int typical(const std::vector<int>& sorted) { return sorted[(sorted.size() - 1) / 2]; }

// Of too many ranks: by each of the two times, the fastest, the median and the slowest few.
std::vector<int> worth_listing(const std::vector<OwnTimes>& times) {
  std::vector<int> all(times.size());
  std::iota(all.begin(), all.end(), 0);
  if (all.size() <= kMostRanksListed) return all;
  std::set<int> kept;
  for (const auto time_us : kOwnTimes) {
    const std::vector<int> sorted = by_time(all, times, time_us);
    if (sorted.empty()) continue;
    const auto slowest = std::span{sorted}.last(std::min(kSlowestListed, sorted.size()));
    kept.insert({sorted.front(), typical(sorted)});
    kept.insert(slowest.begin(), slowest.end());
  }
  return {kept.begin(), kept.end()};
}

// "Rank 3 is", or "Hosts a, b are".
std::string listed(const std::string& noun, std::vector<std::string> names) {
  const std::size_t count = names.size();
  names.resize(std::min(count, kMostNamedRanks));
  if (count == 1) return fmt::format("{} {} is", noun, names.front());
  return fmt::format("{}s {}{} are", noun, fmt::join(names, ", "),
                     count > names.size() ? fmt::format(" and {} more", count - names.size()) : "");
}

}  // namespace

std::vector<double> own_medians(const CaseResult& result) {
  std::vector medians{static_cast<double>(result.side)};
  for (const Series& series : result.series) {
    if (series.own.empty()) continue;
    for (const auto time_us : kOwnTimes) {
      std::vector<double> values;
      values.reserve(series.own.size());
      for (const OwnTimes& each : series.own) values.push_back(each.*time_us);
      medians.push_back(std::isnan(values.front()) ? NAN : median(std::move(values)));
    }
  }
  return medians;
}

// The compute comes first, since a rank that computes slowly makes the others' steps long too.
RankSurvey::RankSurvey(const Job& job) : job_{job} {
  const std::vector<Standing> ranks(job.ranks.size());
  measures_ = {{&OwnTimes::compute_phase_us, kSlowComputeRatio, "compute", ranks},
               {&OwnTimes::time_us, kSlowStepRatio, "step", ranks}};
}

void RankSurvey::add(CaseResult& result, std::span<const double> gathered) {
  const int ranks = static_cast<int>(job_.ranks.size());
  const std::size_t stride = gathered.size() / ranks;
  // A sender is compared only with senders, and a root with nobody.
  std::map<double, std::vector<int>> sides;
  for (int rank = 0; rank < ranks; ++rank) sides[gathered[rank * stride]].push_back(rank);
  std::size_t at = 1;
  for (const Series& series : result.series) {
    if (series.own.empty()) continue;
    std::vector<OwnTimes> times(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      times[rank] = {gathered[rank * stride + at], gathered[rank * stride + at + 1]};
    }
    at += kOwnTimes.size();
    RankCell& cell = result.by_rank.emplace_back(RankCell{series.amount, series.mode});
    for (const int rank : worth_listing(times)) cell.ranks.emplace_back(rank, times[rank]);
    if (series.own.size() < kLeastSamplesToJudge) continue;
    for (Measure& measure : measures_) {
      for (const auto& side : sides) compare(measure, times, side.second);
    }
  }
}

void RankSurvey::compare(Measure& measure, const std::vector<OwnTimes>& times,
                         const std::vector<int>& peers) {
  const std::vector<int> sorted = by_time(peers, times, measure.time_us);
  if (sorted.size() < 2) return;
  const double typical_us = times[typical(sorted)].*measure.time_us;
  for (const int rank : sorted) {
    const double own_us = times[rank].*measure.time_us;
    if (typical_us <= 0 || std::max(own_us, typical_us) < kShortestSoundUs) continue;
    Standing& standing = measure.ranks[rank];
    ++standing.cells;
    if (own_us < measure.slow_ratio * typical_us) continue;
    ++standing.slow_cells;
    standing.slow_log_sum += std::log(own_us / typical_us);
  }
}

// By their hosts, if they are all the ranks of those and each has several.
std::string RankSurvey::name(const std::vector<int>& slow) const {
  std::set<std::string> hosts;
  std::vector<std::string> ranks;
  for (const int rank : slow) {
    hosts.insert(job_.ranks[rank].host);
    ranks.push_back(fmt::format("{} on {}", rank, job_.ranks[rank].host));
  }
  const auto on_them = std::ranges::count_if(
      job_.ranks, [&](const RankInfo& rank) { return hosts.contains(rank.host); });
  if (on_them != std::ssize(slow) || hosts.size() == slow.size()) return listed("Rank", ranks);
  return listed("Host", {hosts.begin(), hosts.end()});
}

std::string RankSurvey::sentence() const {
  if (job_.oversubscribed) return {};  // There the scheduler decides who is last.
  for (const Measure& measure : measures_) {
    std::vector<int> slow;
    double log_sum = 0;
    for (int rank = 0; rank < std::ssize(measure.ranks); ++rank) {
      const Standing& standing = measure.ranks[rank];
      if (2 * standing.slow_cells <= standing.cells) continue;
      slow.push_back(rank);
      log_sum += standing.slow_log_sum / standing.slow_cells;
    }
    if (slow.empty()) continue;
    return fmt::format(
        "{} slower than the rest: the {} takes {:.2f}x as long there. With -o, ranks.csv has the "
        "times.",
        name(slow), measure.what, std::exp(log_sum / static_cast<double>(slow.size())));
  }
  return {};
}

}  // namespace overlap::micro
