#include "micro/measure/verdict.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "micro/measure/limits.hpp"

namespace overlap::micro {
namespace {

// "Faster" and "slower" need the two intervals to be this far apart, as in the tools.
constexpr double kNotableRatio = 1.02;
// From here on, an MPI counts as overlapping by itself.
constexpr double kOwnOverlapPct = 50;
// A median latency of over this much of the target's compute, in the same phases, means that it
// was not served meanwhile.
constexpr double kStalledFraction = 0.5;
// A smaller loss is the ordinary price of a thread or of cold caches, and needs no explanation.
constexpr double kNotableLossPct = -10;
// In the verdict's own rows, such a figure raises the question even if it is within the noise.
constexpr double kGlaringLossPct = -25;

std::string against_none(const Row& row, const Row& none) {
  if (!row.total_ci_us || !none.total_ci_us) return "; too few samples to compare it with none";
  const double speedup = *none.total_us / *row.total_us;
  if (kNotableRatio * row.total_ci_us->high < none.total_ci_us->low) {
    return fmt::format(", and is {:.2f}x faster than none", speedup);
  }
  if (row.total_ci_us->low > kNotableRatio * none.total_ci_us->high) {
    return fmt::format(", and is {:.2f}x slower than none", 1 / speedup);
  }
  return ": no clear difference from none";
}

double distance_from_comm(const Row& row) {
  const auto asked = static_cast<double>(row.amount->value);
  return std::abs((row.amount->fixed ? 100 * asked / 1e3 / *row.comm_us : asked) - 100);
}

double at_most_pct(const Row& row) {
  return row.overlap_ci_pct ? row.overlap_ci_pct->high : *row.overlap_pct;
}

std::string overlap_of(const Row& row) {
  if (!shows_overlap(row)) {
    const int decimals = *row.total_us < 100 ? 2 : 0;
    std::string text = fmt::format("takes {:.{}f} us", *row.total_us, decimals);
    if (row.mode != Mode::none) return text;
    return fmt::format("{}, against {:.{}f} us for the two parts in turn", text,
                       *row.comm_us + *row.compute_us, decimals);
  }
  std::string text = fmt::format("overlaps {}%", std::lround(*row.overlap_pct));
  if (!row.overlap_ci_pct) return text;
  return text + fmt::format(" ({} to {})", std::lround(row.overlap_ci_pct->low),
                            std::lround(row.overlap_ci_pct->high));
}

// The waits of one mode.
struct Tally {
  std::vector<std::string> served, stalled;
  std::vector<double> served_us, slowdowns;
};

std::string tally_sentences(const Mode& mode, const Tally& tally) {
  constexpr std::size_t kMostNamed = 4;
  std::string text =
      fmt::format("{} this MPI completes {} of {} waits without the partner",
                  mode == Mode::none ? "By itself," : fmt::format("With {},", mode.name),
                  tally.served.size(), tally.slowdowns.size());
  if (mode != Mode::none && !tally.served.empty()) {
    text += fmt::format(", in a median of {:.0f} us; the partner's compute takes {:.2f}x",
                        median(tally.served_us), median(tally.slowdowns));
  }
  const bool few_served = tally.served.size() < tally.stalled.size();
  const std::vector<std::string>& few = few_served ? tally.served : tally.stalled;
  if (few.empty() || few.size() > kMostNamed) return text + '.';
  return fmt::format("{}. {}: {}.", text, few_served ? "Those" : "It needs the partner for",
                     fmt::join(few, ", "));
}

}  // namespace

std::vector<Row> headline_rows(const std::vector<Row>& rows) {
  const Row* nearest = nullptr;
  for (const Row& row : rows) {
    if (!row.overlap_pct) continue;
    if (nearest == nullptr || distance_from_comm(row) < distance_from_comm(*nearest))
      nearest = &row;
  }
  std::vector<Row> chosen;
  std::ranges::copy_if(rows, std::back_inserter(chosen), [&](const Row& row) {
    return nearest != nullptr && row.amount == nearest->amount;
  });
  return chosen;
}

std::vector<std::string> sweep_verdict(const std::vector<Row>& rows) {
  const std::vector<Row> headline = headline_rows(rows);
  const auto none = std::ranges::find(headline, Mode::none, &Row::mode);
  std::vector<std::string> verdict;
  for (const Row& row : headline) {
    std::string sentence = fmt::format("At {} compute, {} {}", format_amount(*row.amount),
                                       row.mode.name, overlap_of(row));
    if (row.mode == Mode::none && shows_overlap(row) && *row.overlap_pct >= kOwnOverlapPct) {
      sentence += ": here the MPI needs no thread for that";
    } else if (row.mode != Mode::none && none != headline.end()) {
      sentence += against_none(row, *none);
    }
    verdict.push_back(sentence + ".");
  }
  return verdict;
}

bool waits_out_compute(const Row& row) {
  return *row.latency_us > kStalledFraction * *row.total_us;
}

std::vector<std::string> passive_verdict(const std::vector<Row>& rows) {
  std::vector<std::string> verdict;
  for (const Row& row : rows) {
    if (waits_out_compute(row)) {
      verdict.push_back(
          fmt::format("With {}, the origin waits until the target has computed.", row.mode.name));
    } else if (row.mode == Mode::none) {
      verdict.emplace_back("With none, the origin is served: here the MPI needs no thread.");
    } else {
      verdict.push_back(fmt::format(
          "With {}, the origin waits {:.0f} us on average, and the target's compute takes {:.2f}x.",
          row.mode.name, *row.latency_mean_us, *row.slowdown));
    }
  }
  return verdict;
}

std::vector<std::string> waits_verdict(const Results& results) {
  std::map<Mode, Tally> tallies;
  for (const CaseResult& each : results.cases) {
    for (const Row& row : each.rows) {
      if (!row.needs_partner) continue;
      Tally& tally = tallies[row.mode];
      (*row.needs_partner ? tally.stalled : tally.served).push_back(each.label.operation);
      if (!*row.needs_partner) tally.served_us.push_back(*row.latency_us);
      tally.slowdowns.push_back(*row.slowdown);
    }
  }
  std::vector<std::string> verdict;
  verdict.reserve(tallies.size());
  for (const auto& [mode, tally] : tallies) verdict.push_back(tally_sentences(mode, tally));
  return verdict;
}

const Row* worst_loss(const std::vector<Row>& rows) {
  const std::vector<Row> headline = headline_rows(rows);
  const auto is_elsewhere = [&](const Row& row) { return row.amount != headline.front().amount; };
  const auto order = [&](const Row& row) { return std::pair{is_elsewhere(row), at_most_pct(row)}; };
  const Row* worst = nullptr;
  for (const Row& row : rows) {
    if (!shows_overlap(row)) continue;
    const bool glaring = !is_elsewhere(row) && *row.overlap_pct < kGlaringLossPct;
    if (!glaring && at_most_pct(row) >= kNotableLossPct) continue;
    if (worst == nullptr || order(row) < order(*worst)) worst = &row;
  }
  return worst;
}

// The cause is the part that has grown most over its own baseline.
std::string explain_loss(const Row& row) {
  const double in_posts = *row.post_us - row.post_alone_us;
  const double in_completion = *row.wait_us - row.wait_alone_us;
  const double in_compute = (*row.slowdown - 1) * *row.compute_us;
  const auto growth = [](const char* cause, double us, double alone_us) {
    return fmt::format("{} {:.1f} us, against {:.1f} us with no compute", cause, us, alone_us);
  };
  std::string cause;
  if (in_compute > std::max(in_posts, in_completion)) {
    const char* who = row.mode == Mode::test ? "tests slow"
                      : row.mode != Mode::none || row.thread_cpu_us > in_compute / 2
                          ? "thread slows"
                          : "traffic slows";
    cause =
        fmt::format("the {} the compute, which takes {:.2f}x as long as alone", who, *row.slowdown);
  } else if (in_posts > in_completion) {
    cause = growth("the posts block while other ranks compute, and take", *row.post_us,
                   row.post_alone_us);
  } else {
    cause =
        growth("the target is computing, so the completion takes", *row.wait_us, row.wait_alone_us);
  }
  if (!row.overlap_ci_pct || row.overlap_ci_pct->high >= 0) cause += "; it may be noise";
  return fmt::format("Why {} overlaps {}% at {} compute: {}.", row.mode.name,
                     std::lround(*row.overlap_pct), format_amount(*row.amount), cause);
}

}  // namespace overlap::micro
