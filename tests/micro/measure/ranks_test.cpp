#include "micro/measure/ranks.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "micro/report/reporters.hpp"

namespace overlap::micro {
namespace {

// A job in which each rank has one cell, with the times and the side that the test gives it.
struct Surveyed {
  Surveyed(int ranks, int per_host, const std::function<OwnTimes(int)>& times,
           Side first = Side::all) {
    std::vector<double> gathered;
    CaseResult result{{"get", 8}};
    for (int rank = 0; rank < ranks; ++rank) {
      job.ranks.push_back({"n" + std::to_string(rank / per_host), "", {}});
      result.side = rank == 0 ? first : Side::all;
      // One stall, which the median leaves out.
      const OwnTimes stall{1e6, 1e6};
      result.series = {{.kind = "comm"},
                       {.kind = "total", .own = {times(rank), stall, times(rank)}}};
      std::ranges::copy(own_medians(result), std::back_inserter(gathered));
    }
    RankSurvey survey{job};
    survey.add(result, gathered);
    sentence = survey.sentence().substr(0, survey.sentence().find(" as long"));
    csv = ranks_csv({"overlap_rma", "", {result}}, job);
  }

  Job job;
  std::string sentence, csv;
};

TEST(Ranks, ASlowRankIsNamedWithItsHost) {
  const Surveyed run{4, 2, [](int rank) { return OwnTimes{300, rank == 2 ? 150.0 : 100.0}; }};
  EXPECT_EQ(run.sentence, "Rank 2 on n1 is slower than the rest: the compute takes 1.50x");
  EXPECT_NE(run.csv.find(",2,n1,300.0000,150.0000\n"), std::string::npos);
}

TEST(Ranks, AHostIsNamedIfAllItsRanksAreSlow) {
  const Surveyed run{4, 2, [](int rank) { return OwnTimes{rank < 2 ? 200.0 : 100.0}; }};
  EXPECT_EQ(run.sentence, "Host n0 is slower than the rest: the step takes 2.00x");
  EXPECT_TRUE(run.csv.ends_with(",3,n1,100.0000,\n"));
}

TEST(Ranks, SmallDifferencesShortTimesAndAnotherRoleAreNotSlow) {
  EXPECT_EQ(Surveyed(4, 2,
                     [](int rank) {
                       return OwnTimes{100.0 + 10 * rank, 50.0 + rank};
                     })
                .sentence,
            "");
  EXPECT_EQ(Surveyed(2, 2, [](int rank) { return OwnTimes{1.0 + rank, 1.0 + rank}; }).sentence, "");
  const auto busy_root = [](int rank) { return OwnTimes{rank == 0 ? 900.0 : 100.0}; };
  EXPECT_EQ(Surveyed(4, 2, busy_root, Side::sender).sentence, "");
}

TEST(Ranks, TenThousandRanksGiveAShortFileAndOneShortLine) {
  const Surveyed run{10'000, 100, [](int rank) {
                       return OwnTimes{300, rank % 1000 == 7 ? 200.0 : 100.0};
                     }};
  EXPECT_EQ(run.sentence,
            "Ranks 7 on n0, 1007 on n10, 2007 on n20, 3007 on n30 and 6 more are slower than the "
            "rest: the compute takes 2.00x");
  EXPECT_LT(std::ranges::count(run.csv, '\n'), 140);
  EXPECT_NE(run.csv.find(",5007,n50,300.0000,200.0000\n"), std::string::npos);
}

}  // namespace
}  // namespace overlap::micro
