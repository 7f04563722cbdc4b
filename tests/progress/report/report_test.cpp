#include "progress/report/report.hpp"

#include <gtest/gtest.h>

#include "progress/report/lateness.hpp"

namespace overlap::progress {
namespace {

using namespace std::chrono_literals;

Report two_ranks(const char* mode) {
  Report report{mode,
                {{0, 10s, {}, {}, {1, 0, 4}, true, {"ucx timer"}, {}, 1s},
                 {1, 8s, {}, {}, {0, 5, 2}, false, {}, {"no room"}, {}}}};
  constexpr auto kWait = static_cast<std::size_t>(CallKind::wait);
  report.ranks[0].waits.by_kind[kWait] = {1, 1s};
  report.ranks[1].waits = {{}, 3s, {"MPI_Waitall"}};
  report.ranks[1].waits.by_kind[kWait] = {1, 3s};
  report.ranks[1].waits.by_kind[static_cast<std::size_t>(CallKind::io)] = {1, 2s};
  report.ranks[0].thread = {0, 0, 5, 100'000'000, PROGRESS_ON_SHARED, -1, 0, 0};
  report.ranks[1].thread = {0, 0, 7, 300'000'000, PROGRESS_ON_DEDICATED, 3, 0, 0};
  return report;
}

TEST(Report, SumsUpOverTheRanks) {
  EXPECT_EQ(report_as_text(two_ranks("on")),
            "libprogress: report for 2 ranks, mode on, 10.000 s\n"
            "  waiting in        calls     mean s    worst s   of run\n"
            "  wait                  2      2.000      3.000    20.0%\n"
            "  io                    1      1.000      2.000    10.0%\n"
            "  all                          3.000               30.0%\n"
            "  longest stall: 3000.000 ms in MPI_Waitall on rank 1\n"
            "  unserved: work waited 1.000 s (10.0% of the run) while rank 0 was outside MPI\n"
            "  off on 1 of 2 ranks: no room\n"
            "  threads: 12 wake-ups, 0.400 s of CPU (2.0% of the run)\n"
            "  woken by: 1 events, 5 rings, 6 ticks\n"
            "  no events on 1 of 2 ranks: only the timer serves work from other nodes\n"
            "  placement: 1 dedicated, 1 shared\n");
}

TEST(Report, NamesEveryAbsentRankThatMattersAndTheWorstPlaces) {
  Report report{"observe", std::vector<RankReport>(5)};
  for (int rank = 0; rank < 5; ++rank) {
    report.ranks[rank].rank = rank;
    report.ranks[rank].wall = 10s;
    report.ranks[rank].unserved = std::array{4s, 1s, 2s, 0s, 1s}[rank];
  }
  constexpr std::uintptr_t kLibrary = Starved::kObject, kProgram = 2 * Starved::kObject;
  Starved& starved = report.ranks[3].starved;
  starved.objects = {{{0, 0, 1, false, {"/lib/libga.so"}, {}}, {0, 0, 1, true, {"/bin/app"}, {}}}};
  starved.places = {
      {{{"MPI_Wait"}, 0, {kLibrary + 1, kProgram + 0x20}, {kProgram + 0x30}, 3s, {}, {}},
       {{"MPI_Recv"}, 2, {kLibrary + 2}, {kProgram + 0x40}, 2s, {}, {}},
       {{"MPI_Wait"}, 0, {kLibrary + 1, kProgram + 0x20}, {kProgram + 0x50}, 1s, {}, {}},
       {{"MPI_Win_flush"}, 9, {kProgram + 0x60}, {}, 5s, {}, {}}}};
  EXPECT_NE(report_as_text(report).find(
                "while rank 0 was outside MPI\n"
                "    and up to 2.000 s for each of ranks 1-2,4\n"
                "  starved: rank 3 waited 4.000 s in MPI_Wait at app+0x20, while rank 0 was away "
                "until app+0x30\n"
                "  starved: rank 3 waited 2.000 s in MPI_Recv at libga.so+0x2, while rank 2 was "
                "away until app+0x40\n    for source lines"),
            std::string::npos)
      << report_as_text(report);
}

TEST(Report, ClaimsNoWaitsThatWereNotTimed) {
  EXPECT_NE(report_as_json(two_ranks("on")).find("\"wait_s\": 3.0,"), std::string::npos);
  EXPECT_EQ(report_as_json(two_ranks("linked")).find("wait"), std::string::npos);
}

TEST(Report, NamesTheKernelsSettingWhereTheThreadWaitedForItsCpu) {
  EXPECT_EQ(why_late("900000 4000000 100", "5.14.0-427.el9"), "");
  EXPECT_EQ(why_late("900000 40000000 3", "5.14.0-427.el9"), "");
  EXPECT_EQ(why_late("", "5.14.0-427.el9"), "");
  EXPECT_EQ(why_late("900000 400000000 100", "6.12.1"),
            "its thread waited 4000 us for a CPU at each wake-up: the node is oversubscribed");

  Report report = two_ranks("on");
  why_late("900000 400000000 100", "5.14.0-427.el9").copy(report.ranks[1].late_because.data(), 159);
  EXPECT_NE(report_as_text(report).find("late on 1 of 2 ranks: its thread waited 4000 us for a CPU "
                                        "at each wake-up: sched_wakeup_granularity_ns is raised"),
            std::string::npos);
}

}  // namespace
}  // namespace overlap::progress
