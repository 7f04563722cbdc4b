#include "placement/offload.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace overlap::placement {
namespace {

using enum Sharing;
using Offloads = std::vector<Offload>;

Offloads offload(const char* shape, const std::vector<CpuSet>& bindings, CpuSet allowed = {},
                 const std::vector<int>& named = {}) {
  const Machine machine = synthetic_machine(shape);
  if (allowed.empty()) allowed = machine.cpus();
  std::vector<RankCpus> ranks;
  ranks.reserve(bindings.size());
  for (const CpuSet& bound : bindings) ranks.push_back({bound, allowed, named});
  return plan_offload(machine, ranks);
}

TEST(Offload, TakesAFreeCoreOnTheRanksSocket) {
  EXPECT_EQ(offload("pack:2 numa:1 core:2 pu:1", {{1}, {2}}),
            (Offloads{{0, dedicated}, {3, dedicated}}));
}

TEST(Offload, LeavesANeighboursOnlyNearCoreToIt) {
  EXPECT_EQ(offload("pack:3 numa:1 core:2 pu:1", {{0, 1}, {2}}),
            (Offloads{{4, dedicated}, {3, dedicated}}));
}

TEST(Offload, PrefersAFreeCoreToASibling) {
  EXPECT_EQ(offload("core:3 pu:2", {{0}, {2}}), (Offloads{{4, dedicated}, {3, smt}}));
}

TEST(Offload, TakesItsOwnSiblingWhenNoCoreIsFree) {
  EXPECT_EQ(offload("core:2 pu:2(indexes=0,2,1,3)", {{0}, {1}}), (Offloads{{2, smt}, {3, smt}}));
}

TEST(Offload, StaysInsideACpusetWithGaps) {
  EXPECT_EQ(offload("core:8 pu:1", {{0}, {1}}, {0, 1, 4, 7}),
            (Offloads{{4, dedicated}, {7, dedicated}}));
}

TEST(Offload, WithNothingFreeJoinsTheLeastLoadedOtherCpu) {
  EXPECT_EQ(offload("core:2 pu:1", {{0}, {1}}), (Offloads{{1, contended}, {0, contended}}));
  EXPECT_EQ(offload("core:3 pu:1", {{0}, {1}, {1}, {2}})[0], (Offload{2, contended}));
}

TEST(Offload, KeepsASpareCoreSpareWhenThereAreTooFew) {
  EXPECT_EQ(offload("core:3 pu:1", {{0}, {1}}), (Offloads{{2, dedicated}, {0, contended}}));
}

TEST(Offload, FindsNothingSpareForUnboundRanks) {
  const CpuSet all{0, 1, 2, 3};
  EXPECT_EQ(offload("core:4 pu:1", {all, all}), (Offloads{{3, contended}, {2, contended}}));
  EXPECT_EQ(offload("core:4 pu:1", {all}), (Offloads{{-1, shared}}));
}

TEST(Offload, StaysWithTheRankOnOneCpu) {
  EXPECT_EQ(offload("core:4 pu:1", {{2}, {2}}, {2}), (Offloads{{-1, shared}, {-1, shared}}));
}

TEST(Offload, DealsNamedCpusInTheOrderWritten) {
  EXPECT_EQ(offload("core:8 pu:1", {{0}, {1}}, {}, {7, 6}),
            (Offloads{{7, dedicated}, {6, dedicated}}));
  EXPECT_EQ(offload("core:8 pu:1", {{0}, {1}}, {}, {7}),
            (Offloads{{7, contended}, {7, contended}}));
  EXPECT_EQ(offload("core:8 pu:1", {{0}, {1}}, {}, {0}), (Offloads{{0, shared}, {0, contended}}));
}

TEST(Offload, AloneTrustsOnlyANamedCpu) {
  const Machine machine = synthetic_machine("core:4 pu:1");
  EXPECT_EQ(plan_offload_alone(machine, {{0}, machine.cpus(), {}}, 0), (Offload{1, contended}));
  EXPECT_EQ(plan_offload_alone(machine, {{0}, machine.cpus(), {2, 3}}, 1), (Offload{3, dedicated}));
}

TEST(Offload, AnyPlanIsAllowedAndUsesSpareCpusOnceAndFully) {
  const Machine machine = synthetic_machine("pack:2 numa:2 core:3 pu:2");
  std::mt19937 random{2};
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<int> pool;
    for (const int cpu : machine.cpus()) {
      if (cpu == 0 || random() % 3 != 0) pool.push_back(cpu);
    }
    const CpuSet allowed{pool.begin(), pool.end()};
    CpuSet free = allowed;
    std::vector<RankCpus> ranks(1 + random() % 12, {{}, allowed, {}});
    for (RankCpus& rank : ranks) {
      for (auto n = 1 + random() % 2; n > 0; --n) rank.bound.insert(pool[random() % pool.size()]);
      for (const int cpu : rank.bound) free.erase(cpu);
    }
    const std::size_t possible = std::min(free.size(), ranks.size());
    std::size_t spare = 0;
    for (const Offload& each : plan_offload(machine, ranks)) {
      EXPECT_TRUE(each.cpu < 0 || allowed.contains(each.cpu));
      if (!is_spare(each.sharing)) continue;
      EXPECT_EQ(free.erase(each.cpu), 1U) << "trial " << trial;
      ++spare;
    }
    EXPECT_EQ(spare, possible) << "trial " << trial;
  }
}

}  // namespace
}  // namespace overlap::placement
