// Known timings, from the samples to the printed forms.
#include "micro/measure/summary.hpp"

#include <gtest/gtest.h>

#include <fstream>

#include "micro/measure/limits.hpp"
#include "micro/measure/verdict.hpp"
#include "micro/report/reporters.hpp"
#include "micro/report/text.hpp"

namespace overlap::micro {
namespace {

// Samples with that median, and one outlier that would wreck a mean.
std::vector<double> around(double middle, double step = 1) {
  std::vector<double> samples;
  for (int i = -7; i < 7; ++i) samples.push_back(middle + i * step);
  samples.push_back(100 * middle);
  return samples;
}

// Communication and compute take 1000 us each. The totals are those of the three modes.
std::vector<Series> known_series(const std::vector<double>& totals, double step = 1) {
  std::vector<Series> series{
      {.kind = "comm", .time_us = around(1000), .post_us = {100}, .wait_us = {900}},
      {.kind = "compute", .amount = Amount{100}, .time_us = around(1000)}};
  for (std::size_t i = 0; i < totals.size(); ++i) {
    series.push_back({"total",
                      Amount{100},
                      Options{}.modes[i],
                      around(totals[i], step),
                      around(1000 + 250.0 * static_cast<double>(i)),
                      {100},
                      {900}});
  }
  return series;
}

std::vector<Row> known_rows(const std::vector<double>& totals, double step = 1) {
  return summarise_sweep(known_series(totals, step),
                         {{Mode::progress, "shared"}, {Mode::offloaded, "contended"}});
}

TEST(Summary, AComputeBaselineIsNeverBelowWhatTheWorkMustTake) {
  const std::vector<Series> series = known_series({3000});
  EXPECT_EQ(summarise_sweep(series, {}, {{{100}, 500}}).at(0).compute_us, 1000);
  EXPECT_EQ(summarise_sweep(series, {}, {{{100}, 2000}}).at(0).overlap_pct, 0);
}

TEST(Summary, SerialPerfectAndWorseThanSerial) {
  const std::vector<Row> rows = known_rows({2000, 1000, 2500});
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(rows[0].overlap_pct, 0);
  EXPECT_EQ(rows[1].overlap_pct, 100);
  EXPECT_EQ(rows[2].overlap_pct, -50);
  EXPECT_EQ(rows[2].slowdown, 1.5);
  EXPECT_EQ(rows[2].samples, 15);
  EXPECT_EQ(rows[0].placement, "");
  EXPECT_EQ(rows[2].placement, "contended");
  EXPECT_EQ(
      sweep_verdict(rows),
      (std::vector<std::string>{
          "At 100% compute, none overlaps 0% (-1 to 1).",
          "At 100% compute, progress overlaps 100% (100 to 101), and is 2.00x faster than none.",
          "At 100% compute, offloaded overlaps -50% (-51 to -49), and is 1.25x slower than "
          "none."}));
}

TEST(Summary, ClaimsNoDifferenceThatIsSmallOrWithinTheNoise) {
  for (const auto& rows : {known_rows({2000, 1980}), known_rows({2000, 1700}, 100)}) {
    EXPECT_TRUE(sweep_verdict(rows).at(1).ends_with("no clear difference from none."));
  }
}

TEST(Summary, SaysWhenTheMpiOverlapsByItself) {
  EXPECT_TRUE(sweep_verdict(known_rows({1100})).at(0).ends_with("needs no thread for that."));
}

TEST(Summary, FewSamplesGiveNoIntervalAndNoComparison) {
  std::vector<Series> series = known_series({2000, 1000});
  series.back().time_us.resize(5);
  const std::vector<Row> rows = summarise_sweep(series, {});
  EXPECT_FALSE(rows.at(1).total_ci_us);
  EXPECT_NE(sweep_verdict(rows).at(1).find("too few samples"), std::string::npos);
}

TEST(Summary, ACellNeedsItsBaselinesAndZeroComputeHasNoRatios) {
  std::vector<Series> series = known_series({2000});
  series[1].time_us.clear();
  series.push_back({"total", Amount{0}, Mode::none, around(1000), around(1), {1}, {1}});
  const std::vector<Row> rows = summarise_sweep(series, {});
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0].amount, Amount{0});
  EXPECT_FALSE(rows[0].overlap_pct);
  EXPECT_FALSE(rows[0].slowdown);
  EXPECT_TRUE(sweep_verdict(rows).empty());
}

TEST(Summary, OfFixedTimesTheVerdictTakesTheOneNearestToTheCommunication) {
  std::vector<Row> rows;
  for (const long us : {100, 1500, 9000}) {
    rows.push_back(
        {.amount = Amount{1000 * us, true}, .comm_us = 1000, .compute_us = 1000, .overlap_pct = 7});
  }
  EXPECT_EQ(sweep_verdict(rows), std::vector<std::string>{"At 1.5 ms compute, none overlaps 7%."});
}

std::string why(const std::vector<Series>& series) {
  const Results results{.benchmark = "overlap_rma",
                        .cases = {{.label = {"get", 8}, .rows = summarise_sweep(series, {})}}};
  const std::string table = sweep_table(results, {});
  return table.substr(std::min(table.find("Why"), table.size()));
}

TEST(Summary, ATableWithALossGetsOneLineThatNamesThePartThatGrew) {
  EXPECT_EQ(why(known_series({2050, 1000})), "");
  EXPECT_EQ(why(known_series({2200}, 50)), "");
  std::vector<Series> series = known_series({2260});
  series[2].time_us = {2260};
  EXPECT_TRUE(why(series).ends_with("; it may be noise.\n"));
  series = known_series({2200, 2250});
  EXPECT_EQ(why(series),
            "Why progress overlaps -25% at 100% compute: the thread slows the compute, which takes "
            "1.25x as long as alone.\n");
  series = known_series({4000, 2250});
  series[2].wait_us = {2900};
  EXPECT_EQ(why(series),
            "Why none overlaps -200% at 100% compute: the target is computing, so the completion "
            "takes 2900.0 us, against 900.0 us with no compute.\n");
  series[2].post_us = {2500};
  EXPECT_EQ(why(series),
            "Why none overlaps -200% at 100% compute: the posts block while other ranks compute, "
            "and take 2500.0 us, against 100.0 us with no compute.\n");
}

TEST(Summary, TheCostIsAMeanAndLateSamplesAreCounted) {
  Series series{.kind = "total"};
  series.add({.total_us = 1});
  series.add({.total_us = 1, .late = 2});
  series.add({.total_us = 1, .thread_cpu_us = 30, .wakeups = 1.5, .late = 1});
  const Row row = summarise_times(series);
  EXPECT_EQ(row.thread_cpu_us, 10);
  EXPECT_EQ(row.wakeups, 0.5);
  EXPECT_EQ(row.late_samples, 3);
  EXPECT_EQ(row.samples, 3);
}

TEST(Summary, ASpreadBeyondTheTotalIsNotSpeltOut) {
  EXPECT_EQ(format_spread({.total_us = 10, .total_ci_us = Interval{9, 13}}), "20%");
  EXPECT_EQ(format_spread({.total_us = 10, .total_ci_us = Interval{9, 4000}}), ">100%");
}

// The tools' rule is tested on the same table.
TEST(Summary, OnlyPercentagesThatMeanSomethingAreShown) {
  std::ifstream table{SHOWN_OVERLAPS};
  std::string line;
  ASSERT_TRUE(std::getline(table, line));
  while (std::getline(table, line)) {
    int shown = 0, crowded = 0;
    double part_us = 0, pct = 0, points = 0;
    ASSERT_EQ(
        std::sscanf(line.c_str(), "%d,%lf,%lf,%lf,%d", &shown, &part_us, &pct, &points, &crowded),
        5);
    const Row row{.comm_us = 1000,
                  .compute_us = part_us,
                  .overlap_pct = pct,
                  .overlap_ci_pct = Interval{pct - points, pct + points},
                  .oversubscribed = crowded != 0};
    EXPECT_EQ(shows_overlap(row), shown != 0) << line;
  }
}

TEST(Summary, OneNodeIsBlamedOnlyIfLittleWasHidden) {
  Job job;
  job.hosts = {"one"};
  const auto advises = [&](const std::vector<double>& totals) {
    const Results results{"overlap_rma", "-m 2M", {{{"get", 8}, known_rows(totals)}}};
    return sweep_table(results, job).find("spare core") != std::string::npos;
  };
  EXPECT_TRUE(advises({2000, 1950}));
  EXPECT_FALSE(advises({1010, 2000}));
  EXPECT_FALSE(advises({2000, 1100}));
}

TEST(Summary, TheWaitsAreCountedForEachMode) {
  Results results{"overlap_waits"};
  for (const int index : {0, 1, 2}) {
    const auto row = [](const Mode& mode, bool needs) {
      return Row{
          .mode = mode, .slowdown = 1.25, .latency_us = needs ? 9000 : 20, .needs_partner = needs};
    };
    results.cases.push_back(
        {{"w" + std::to_string(index)}, {row(Mode::none, index > 0), row(Mode::test, index > 1)}});
  }
  EXPECT_EQ(waits_verdict(results),
            (std::vector<std::string>{
                "By itself, this MPI completes 1 of 3 waits without the partner. Those: w0.",
                "With test, this MPI completes 2 of 3 waits without the partner, in a median of 20 "
                "us; the partner's compute takes 1.25x. It needs the partner for: w2."}));
}

TEST(Summary, ASetUpThatCannotShowOverlapSaysSoFirstAndOnlyItsFilesHavePercentages) {
  Job job;
  job.oversubscribed = true;
  job.threads_per_cpu = 4;
  std::vector<Row> rows = known_rows({2000, 1230});
  for (Row& row : rows) row.oversubscribed = true;
  const Results results{"overlap_rma", "-m 2M", {{{"get", 8}, rows, {}, sweep_verdict(rows)}}};
  const std::string table = sweep_table(results, job);
  EXPECT_LT(table.find("oversubscribed"), table.find("-np 2 overlap_rma -m 2M\n"));
  EXPECT_LT(table.find("-np 2 overlap_rma -m 2M\n"), table.find("get, 8 B"));
  EXPECT_EQ(table.find("77%"), table.npos);
  EXPECT_NE(table.find("progress takes 1230 us, and is 1.63x faster than none."), table.npos);
  EXPECT_NE(results_csv(results, job).find(",77.0000,"), table.npos);
}

TEST(Summary, TheUtiLayoutPutsEachModeInItsColumn) {
  Job job;
  job.ranks.resize(64);
  const Results results{
      .benchmark = "overlap_rma",
      .cases = {{.label = {"get_accumulate", 8}, .rows = known_rows({2000.4, 1000, 2499.6})}}};
  EXPECT_EQ(uti_table(results, job),
            "ndoubles=1,nproc=64\n#threads=1\nt_comm_ave: 1000 usec\n"
            "calc,no prog,prog and no uti, prog and uti\n1000,2000,1000,2500\n");
}

}  // namespace
}  // namespace overlap::micro
