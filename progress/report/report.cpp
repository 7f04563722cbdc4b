#include "progress/report/report.hpp"

#include <algorithm>
#include <iomanip>
#include <iterator>
#include <locale>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "placement/cpu_set.hpp"
#include "progress/report/places.hpp"

namespace overlap::progress {
namespace {

constexpr int kFormatVersion = 1;
constexpr std::size_t kMostPlacesInReport = 256, kMostPlacesInLog = 24;
// By PROGRESS_ON_ value.
constexpr std::array kPlacementNames{"none", "dedicated", "smt", "shared", "contended"};
constexpr std::array kSourceNames{"event", "doorbell", "timer"};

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
  std::uint64_t wakeups = 0, wakeups_lent = 0;
  std::array<std::uint64_t, kSourceNames.size()> wakeups_by{};
  const RankReport* most_stalled;

  explicit Summary(const Report& report) : most_stalled{&report.ranks.front()} {
    const auto count = static_cast<double>(report.ranks.size());
    for (const RankReport& rank : report.ranks) {
      wall_s = std::max(wall_s, seconds(rank.wall));
      wait_s += waited(rank) / count;
      thread_cpu_s += cpu_seconds(rank);
      wakeups += rank.thread.wakeups;
      wakeups_lent += rank.wakeups_lent;
      for (std::size_t i = 0; i < wakeups_by.size(); ++i) wakeups_by[i] += rank.wakeups_by[i];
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
  const auto is_off = [](const RankReport& rank) { return rank.off_because[0] != '\0'; };
  if (const auto off = std::ranges::find_if(report.ranks, is_off); off != report.ranks.end()) {
    out << "  off on " << std::ranges::count_if(report.ranks, is_off) << " of "
        << report.ranks.size() << " ranks: " << off->off_because.data() << '\n';
  }
  std::map<int, int> placed;
  for (const RankReport& rank : report.ranks) ++placed[rank.thread.placement];
  if (placed.size() == 1 && placed.contains(PROGRESS_ON_NONE)) {
    out << "  threads: none\n";
    return;
  }
  out << "  threads: " << summary.wakeups << " wake-ups, " << summary.thread_cpu_s << " s of CPU ("
      << percent(summary.thread_cpu_s, summary.wall_s * static_cast<double>(report.ranks.size()))
      << " of the run)\n  woken by: " << summary.wakeups_by[0] << " events, "
      << summary.wakeups_by[1] << " rings, " << summary.wakeups_by[2] << " ticks\n";
  if (summary.wakeups_lent != 0) {
    out << "    " << summary.wakeups_lent
        << " of the rings ran on the idle core of the rank that waited\n";
  }
  const auto is_deaf = [](const RankReport& rank) { return rank.needs_events && !rank.has_events; };
  if (const auto without = std::ranges::count_if(report.ranks, is_deaf)) {
    out << "  no events on " << without << " of " << report.ranks.size()
        << " ranks: only the timer serves work from other nodes\n";
  }
  const auto is_late = [](const RankReport& rank) { return rank.late_because[0] != '\0'; };
  if (const auto late = std::ranges::find_if(report.ranks, is_late); late != report.ranks.end()) {
    out << "  late on " << std::ranges::count_if(report.ranks, is_late) << " of "
        << report.ranks.size() << " ranks: " << late->late_because.data() << '\n';
  }
  out << "  placement:";
  const char* separator = " ";
  for (const auto& [placement, count] : placed) {
    out << std::exchange(separator, ", ") << count << ' ' << kPlacementNames.at(placement);
  }
  out << '\n';
}

void print_unserved(std::ostream& out, const Report& report) {
  const RankReport& worst = *std::ranges::max_element(report.ranks, {}, &RankReport::unserved);
  if (!worst.unserved) {
    out << "  unserved: cannot be seen without events or the doorbell\n";
    return;
  }
  out << "  unserved: work waited " << seconds(*worst.unserved) << " s ("
      << percent(seconds(*worst.unserved), seconds(worst.wall)) << " of the run) while rank "
      << worst.rank << " was outside MPI\n";
  // A rank matters if it has a tenth of that, and a hundredth of the run.
  const Duration least = std::max(*worst.unserved / 10, worst.wall / 100);
  std::vector<int> others;
  Duration most{};
  for (const RankReport& rank : report.ranks) {
    if (&rank == &worst || rank.unserved <= least) continue;
    others.push_back(rank.rank);
    most = std::max(most, *rank.unserved);
  }
  if (!others.empty()) {
    out << "    and " << (others.size() > 1 ? "up to " : "") << seconds(most) << " s for "
        << (others.size() > 1 ? "each of ranks " : "rank ")
        << placement::format_cpu_list({others.begin(), others.end()}) << '\n';
  }
  print_places(out, report.ranks, std::max<Duration>(least / 2, 1ms));
}

void add_waits(Json& json, const Summary& summary) {
  json["wait_s"] = summary.wait_s;
  for (std::size_t i = 0; i < summary.kinds.size(); ++i) {
    const Summary::Kind& kind = summary.kinds[i];
    json["waits"][kWaitKindNames[i]] = {
        {"calls", kind.calls}, {"mean_s", kind.mean_s}, {"max_s", kind.max_s}};
  }
  const RankReport& rank = *summary.most_stalled;
  json["longest_stall"] = {{"seconds", seconds(rank.waits.longest)},
                           {"call", rank.waits.longest_call.data()},
                           {"rank", rank.rank}};
}

Json by_source(const std::array<std::uint64_t, kSourceNames.size()>& wakeups) {
  Json json;
  for (std::size_t i = 0; i < wakeups.size(); ++i) json[kSourceNames[i]] = wakeups[i];
  return json;
}

Json unserved_or_null(const RankReport& rank) {
  return rank.unserved ? Json(seconds(*rank.unserved)) : Json();
}

std::string as_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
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
    print_unserved(out, report);
  } else {
    out << "  waits are timed only under progress_run\n";
  }
  print_threads(out, report, summary);
  return out.str();
}

std::string report_as_json(const Report& report) {
  const Summary summary{report};
  Json json{{"format_version", kFormatVersion},
            {"mode", report.mode},
            {"ranks", report.ranks.size()},
            {"wall_s", summary.wall_s}};
  if (has_waits(report)) add_waits(json, summary);
  json["wakeups"] = summary.wakeups;
  json["wakeups_by"] = by_source(summary.wakeups_by);
  json["thread_cpu_s"] = summary.thread_cpu_s;
  for (const RankReport& rank : report.ranks) {
    Json& entry = json["per_rank"].emplace_back(Json{{"rank", rank.rank}});
    if (has_waits(report)) entry["wait_s"] = waited(rank);
    entry["unserved_s"] = unserved_or_null(rank);
    entry["wakeups"] = rank.thread.wakeups;
    entry["wakeups_by"] = by_source(rank.wakeups_by);
    entry["wakeups_lent"] = rank.wakeups_lent;
    entry["events"] = rank.has_events;
    std::istringstream names{rank.wake_sources.data()};
    entry["wake_sources"] = std::vector<std::string>{std::istream_iterator<std::string>{names}, {}};
    entry["off_because"] = text_or_null(rank.off_because.data());
    entry["late_because"] = text_or_null(rank.late_because.data());
    entry["thread_cpu_s"] = cpu_seconds(rank);
    entry["placement"] = kPlacementNames.at(rank.thread.placement);
    entry["cpu"] = rank.thread.cpu < 0 ? Json() : Json(rank.thread.cpu);
  }
  if (has_waits(report)) json["starved"] = places_as_json(report.ranks, kMostPlacesInReport);
  return as_text(json, 2);
}

std::string log_as_json(const JobFacts& job, const Report& node) {
  Json json{{"log_version", kFormatVersion},
            {"launch", job.launch},
            {"job_id", text_or_null(job.job_id.c_str())},
            {"program", job.program},
            {"host", job.host},
            {"mpi", job.mpi},
            {"mode", node.mode},
            {"ranks", job.ranks},
            {"start_s", seconds(job.start)},
            {"wall_s", seconds(node.ranks.front().wall)},
            {"completed", job.completed},
            {"off_because", nullptr}};
  for (const RankReport& rank : node.ranks) {
    json["node_ranks"].push_back(rank.rank);
    json["unserved_s"].push_back(unserved_or_null(rank));
    if (rank.off_because[0] != '\0') json["off_because"] = rank.off_because.data();
  }
  json["starved"] = places_as_json(node.ranks, kMostPlacesInLog);
  return as_text(json, -1);
}

bool is_json_report(std::istream& text) {
  const Json json = Json::parse(text, nullptr, false);
  return json.contains("format_version") && json.contains("wakeups") && json.contains("per_rank");
}

}  // namespace overlap::progress
