#include "progress/report.hpp"

#include <algorithm>
#include <iomanip>
#include <locale>
#include <map>
#include <sstream>
#include <utility>

namespace overlap::progress {
namespace {

constexpr int kFormatVersion = 1;
// By PROGRESS_ON_ value.
constexpr std::array kPlacementNames{"none", "dedicated", "smt", "shared", "contended"};

double seconds(Duration time) { return std::chrono::duration<double>{time}.count(); }
double cpu_seconds(const RankReport& rank) { return static_cast<double>(rank.thread.cpu_ns) / 1e9; }

double waited(const RankReport& rank) {
  Duration sum{};
  for (const Waits::Total& total : rank.waits.by_kind) sum += total.time;
  return seconds(sum);
}

struct Summary {
  struct Kind {
    std::uint64_t calls = 0;
    double mean_s = 0;
    double max_s = 0;
  };
  std::array<Kind, kWaitKindNames.size()> kinds{};
  double wall_s = 0;
  double wait_s = 0;
  double thread_cpu_s = 0;
  std::uint64_t wakeups = 0;
  const RankReport* most_stalled;

  explicit Summary(const Report& report) : most_stalled{&report.ranks.front()} {
    const auto count = static_cast<double>(report.ranks.size());
    for (const RankReport& rank : report.ranks) {
      wall_s = std::max(wall_s, seconds(rank.wall));
      wait_s += waited(rank) / count;
      thread_cpu_s += cpu_seconds(rank);
      wakeups += rank.thread.wakeups;
      if (rank.waits.longest > most_stalled->waits.longest) most_stalled = &rank;
      for (std::size_t i = 0; i < kinds.size(); ++i) {
        const Waits::Total& total = rank.waits.by_kind[i];
        kinds[i].calls += total.calls;
        kinds[i].mean_s += seconds(total.time) / count;
        kinds[i].max_s = std::max(kinds[i].max_s, seconds(total.time));
      }
    }
  }
};

// The program may have set a locale with decimal commas.
std::ostringstream plain_stream(int decimals) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << std::fixed << std::setprecision(decimals);
  return out;
}

std::string percent(double part, double whole) {
  std::ostringstream out = plain_stream(1);
  out << (whole > 0 ? 100 * part / whole : 0) << '%';
  return out.str();
}

void print_waits(std::ostream& out, const Summary& summary) {
  out << "  waiting in        calls     mean s    worst s   of run\n";
  for (std::size_t i = 0; i < summary.kinds.size(); ++i) {
    const Summary::Kind& kind = summary.kinds[i];
    if (kind.calls == 0) continue;
    out << "  " << std::left << std::setw(11) << kWaitKindNames[i] << std::right << std::setw(12)
        << kind.calls << std::setw(11) << kind.mean_s << std::setw(11) << kind.max_s << std::setw(9)
        << percent(kind.mean_s, summary.wall_s) << '\n';
  }
  out << "  all" << std::setw(31) << summary.wait_s << std::setw(20)
      << percent(summary.wait_s, summary.wall_s) << '\n';
  const RankReport& rank = *summary.most_stalled;
  if (rank.waits.longest == Duration{}) return;
  out << "  longest stall: " << 1e3 * seconds(rank.waits.longest) << " ms in "
      << rank.waits.longest_call.data() << " on rank " << rank.rank << '\n';
}

void print_threads(std::ostream& out, const Report& report, const Summary& summary) {
  std::map<int, int> placed;
  for (const RankReport& rank : report.ranks) ++placed[rank.thread.placement];
  if (placed.size() == 1 && placed.contains(PROGRESS_ON_NONE)) {
    out << "  threads: none\n";
    return;
  }
  out << "  threads: " << summary.wakeups << " wake-ups, " << summary.thread_cpu_s << " s of CPU ("
      << percent(summary.thread_cpu_s, summary.wall_s * static_cast<double>(report.ranks.size()))
      << " of the run)\n  placement:";
  const char* separator = " ";
  for (const auto& [placement, count] : placed) {
    out << std::exchange(separator, ", ") << count << ' ' << kPlacementNames.at(placement);
  }
  out << '\n';
}

void write_waits(std::ostream& out, const Summary& summary) {
  out << "  \"wait_s\": " << summary.wait_s << ",\n  \"waits\": {";
  for (std::size_t i = 0; i < summary.kinds.size(); ++i) {
    const Summary::Kind& kind = summary.kinds[i];
    out << (i == 0 ? "\n" : ",\n") << "    \"" << kWaitKindNames[i] << R"(": {"calls": )"
        << kind.calls << ", \"mean_s\": " << kind.mean_s << ", \"max_s\": " << kind.max_s << '}';
  }
  const RankReport& rank = *summary.most_stalled;
  out << "\n  },\n  \"longest_stall\": {\"seconds\": " << seconds(rank.waits.longest)
      << R"(, "call": ")" << rank.waits.longest_call.data() << R"(", "rank": )" << rank.rank
      << "},\n";
}

bool has_waits(const Report& report) { return report.mode != "linked"; }

}  // namespace

std::string report_as_text(const Report& report) {
  const Summary summary{report};
  std::ostringstream out = plain_stream(3);
  out << "libprogress: report for ";
  if (report.ranks.size() == 1) {
    out << "rank " << report.ranks.front().rank;
  } else {
    out << report.ranks.size() << " ranks";
  }
  out << ", mode " << report.mode << ", " << summary.wall_s << " s\n";
  if (has_waits(report)) {
    print_waits(out, summary);
  } else {
    out << "  waits are timed only under progress_run\n";
  }
  print_threads(out, report, summary);
  return out.str();
}

std::string report_as_json(const Report& report) {
  const Summary summary{report};
  std::ostringstream out = plain_stream(6);
  out << "{\n  \"format_version\": " << kFormatVersion << ",\n  \"mode\": \"" << report.mode
      << "\",\n  \"ranks\": " << report.ranks.size() << ",\n  \"wall_s\": " << summary.wall_s
      << ",\n";
  if (has_waits(report)) write_waits(out, summary);
  out << "  \"wakeups\": " << summary.wakeups << ",\n  \"thread_cpu_s\": " << summary.thread_cpu_s
      << ",\n  \"per_rank\": [";
  const char* separator = "\n";
  for (const RankReport& rank : report.ranks) {
    out << std::exchange(separator, ",\n") << "    {\"rank\": " << rank.rank;
    if (has_waits(report)) out << ", \"wait_s\": " << waited(rank);
    out << ", \"wakeups\": " << rank.thread.wakeups << ", \"thread_cpu_s\": " << cpu_seconds(rank)
        << R"(, "placement": ")" << kPlacementNames.at(rank.thread.placement) << R"(", "cpu": )"
        << (rank.thread.cpu < 0 ? "null" : std::to_string(rank.thread.cpu)) << '}';
  }
  out << "\n  ]\n}\n";
  return out.str();
}

}  // namespace overlap::progress
