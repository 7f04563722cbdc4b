#include "placement/bind/plan.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "placement/bind/discover.hpp"

namespace overlap::placement {
namespace {

using Lines = std::vector<std::string>;

Node node_with(const std::string& topology, const std::vector<int>& gpu_numa = {},
               const std::string& cpuset = "0-8191") {
  Node node = discover_node(topology, Vendor::kUnknown);
  override_gpu_numa(node, gpu_numa);
  node.machine = node.machine.restricted_to(parse_cpu_list(cpuset));
  return node;
}

// Each rank as "CPUS+PROGRESS nNUMA gGPU".
Lines map_of(const Node& node, const Request& request) {
  Lines lines;
  for (const RankPlan& rank : plan_node(node, request)) {
    std::string line = format_cpu_list(rank.cpus());
    if (rank.progress_cpu) line.append("+").append(std::to_string(*rank.progress_cpu));
    line.append(" n").append(format_cpu_list(rank.memory));
    if (rank.gpu) line.append(" g").append(rank.gpu->name);
    lines.push_back(line);
  }
  return lines;
}

int most_that_fit(const Node& node, const Request& request) {
  try {
    plan_node(node, request);
  } catch (const Refusal& refusal) {
    return refusal.most_ranks;
  }
  return -1;
}

// A request that differs from the defaults in its ranks, threads and progress CPU.
Request asking(int ranks, int threads = 1, ProgressCpu progress = ProgressCpu::kAuto) {
  Request request;
  request.ranks = ranks;
  request.threads = threads;
  request.progress = progress;
  return request;
}

TEST(Plan, FollowsGpusThatAreOutOfOrder) {
  EXPECT_EQ(map_of(node_with("numa:4 core:4 pu:1", {2, 3, 0, 1}), asking(4, 2)),
            (Lines{"8-9+10 n2 g0", "12-13+14 n3 g1", "0-1+2 n0 g2", "4-5+6 n1 g3"}));
}

TEST(Plan, TwoGpusOnANodeGetSeparateCores) {
  EXPECT_EQ(map_of(node_with("numa:4 core:4 pu:1", {3, 3, 1, 1, 0, 0, 2, 2}), asking(8)),
            (Lines{"12+13 n3 g0", "14+15 n3 g1", "4+5 n1 g2", "6+7 n1 g3", "0+1 n0 g4", "2+3 n0 g5",
                   "8+9 n2 g6", "10+11 n2 g7"}));
}

TEST(Plan, RanksShareGpusInEvenBlocks) {
  EXPECT_EQ(map_of(node_with("numa:1 core:6 pu:1", {0, 0, 0, 0}), asking(6)),
            (Lines{"0 n0 g0", "1 n0 g0", "2 n0 g1", "3 n0 g2", "4 n0 g2", "5 n0 g3"}));
}

TEST(Plan, ProgressTakesACoreThenASiblingThenNothing) {
  const Node smt = node_with("pack:2 numa:1 core:2 pu:2");
  EXPECT_EQ(map_of(smt, asking(2)), (Lines{"0-1+2 n0", "4-5+6 n1"}));
  EXPECT_EQ(map_of(smt, asking(2, 2)), (Lines{"0-2+3 n0", "4-6+7 n1"}));
  EXPECT_EQ(map_of(node_with("core:2 pu:1"), asking(2)), (Lines{"0 n0", "1 n0"}));
  EXPECT_EQ(most_that_fit(smt, asking(3, 1, ProgressCpu::kCore)), 2);
  EXPECT_EQ(most_that_fit(node_with("core:2 pu:1"), asking(1, 1, ProgressCpu::kSmt)), 0);
}

TEST(Plan, ARankTooWideForANumaNodeTakesAPackageOrTheMachine) {
  const Node node = node_with("pack:2 numa:2 core:2 pu:1");
  EXPECT_EQ(map_of(node, asking(2, 3)), (Lines{"0-2+3 n0-1", "4-6+7 n2-3"}));
  EXPECT_EQ(map_of(node, asking(1, 8)), (Lines{"0-7 n0-3"}));
}

TEST(Plan, AGpuWithNoCpusNearTakesTheNearestNodeWithRoom) {
  const Node node = node_with("pack:2 numa:2 core:2 pu:1", {3, 0}, "0-5");
  EXPECT_EQ(map_of(node, asking(2)), (Lines{"4+5 n2 g0", "0+1 n0 g1"}));
  EXPECT_EQ(map_of(node, asking(1)), (Lines{"0+1 n0 g1"}));
  const Node full = node_with("pack:2 numa:2 core:2 pu:1", {3, 2}, "2-5");
  EXPECT_EQ(map_of(full, asking(2, 2)), (Lines{"2-3 n1 g0", "4-5 n2 g1"}));
}

TEST(Plan, HonoursStridesShiftsAndIdleCores) {
  const Node node = node_with("numa:2 core:16 pu:1", {0, 0, 1, 1});
  Request request = asking(4, 2, ProgressCpu::kNone);
  request.num_gpus = 2;
  request.gpu_start = 1;
  request.gpu_stride = 2;
  request.cpu_shift = 1;
  request.cpu_for_os = 1;
  EXPECT_EQ(map_of(node, request), (Lines{"1-2 n0 g1", "4-5 n0 g1", "17-18 n1 g3", "20-21 n1 g3"}));
  request.omp_stride = 2;
  request.rank_stride = 8;
  request.progress = ProgressCpu::kCore;
  EXPECT_EQ(map_of(node, request),
            (Lines{"1,3+4 n0 g1", "9,11+12 n0 g1", "17,19+20 n1 g3", "25,27+28 n1 g3"}));
  request.num_gpus = 3;
  EXPECT_THROW(plan_node(node, request), std::invalid_argument);
}

TEST(Plan, StridesMayInterleaveButNotCollide) {
  const Node node = node_with("core:8 pu:1");
  Request request = asking(2, 2, ProgressCpu::kNone);
  request.rank_stride = 1;
  EXPECT_EQ(most_that_fit(node, request), 1);
  request.omp_stride = 4;
  EXPECT_EQ(map_of(node, request), (Lines{"0,4 n0", "1,5 n0"}));
}

TEST(Plan, SharesCoresOnlyWhenAskedAndNeeded) {
  const Node node = node_with("numa:2 core:2 pu:1", {1});
  Request request = asking(3);
  EXPECT_EQ(most_that_fit(node, request), 2);
  request.oversubscribe = true;
  EXPECT_EQ(map_of(node, request), (Lines{"2 n1 g0", "3 n1 g0", "2 n1 g0"}));
  request.ranks = 1;
  EXPECT_EQ(map_of(node, request), (Lines{"2+3 n1 g0"}));
}

TEST(Plan, ARankStaysInsideOneL3WhereItFits) {
  const Lines epyc = map_of(node_with("pack:1 numa:4 l3:2 core:8 pu:2"), asking(8, 6));
  EXPECT_EQ((Lines{epyc[0], epyc[1], epyc[7]}),
            (Lines{"0-11+12 n0", "16-27+28 n0", "112-123+124 n3"}));
  const Node node = node_with("l3:2 core:8 pu:1");
  EXPECT_EQ(map_of(node, asking(2, 4)), (Lines{"0-3+4 n0", "8-11+12 n0"}));
  EXPECT_EQ(map_of(node, asking(3, 5)), (Lines{"0-4 n0", "5-9 n0", "10-14 n0"}));
  EXPECT_EQ(map_of(node, asking(1, 12)), (Lines{"0-11+12 n0"}));
  EXPECT_EQ(map_of(node, asking(2, 3)), (Lines{"0-2+3 n0", "4-6+7 n0"}));
  Request strided = asking(2, 6, ProgressCpu::kNone);
  strided.rank_stride = 6;
  EXPECT_EQ(map_of(node, strided), (Lines{"0-5 n0", "6-11 n0"}));
}

TEST(Plan, PrefersANumaNodeWhoseL3HoldsTheRank) {
  EXPECT_EQ(map_of(node_with("numa:2 l3:2 core:4 pu:1", {}, "1-6,8-12"), asking(1, 4)),
            (Lines{"8-11+12 n1"}));
}

Node with_fast_cores(Node node, const std::string& cpus) {
  for (Core& core : node.machine.cores)
    core.speed = intersects(core.cpus, parse_cpu_list(cpus)) ? 1 : 0;
  return node;
}

TEST(Plan, RanksTakeFastCoresAndProgressASlowOne) {
  const Node node = with_fast_cores(node_with("l3:2 core:6 pu:1"), "3-5,9-11");
  EXPECT_EQ(map_of(node, asking(2, 2)), (Lines{"3-4+2 n0", "9-10+8 n0"}));
  // Speed counts for more than the cache, until a rank has to use a slow core anyway.
  EXPECT_EQ(map_of(node, asking(1, 5)), (Lines{"3-5,9-10+8 n0"}));
  EXPECT_EQ(map_of(node, asking(3, 3)), (Lines{"0-2+7 n0", "3-5+6 n0", "9-11+8 n0"}));
  EXPECT_EQ(map_of(with_fast_cores(node_with("numa:2 core:4 pu:1"), "4-7"), asking(2)),
            (Lines{"4+5 n1", "6+7 n1"}));
}

void expect_sound(const Node& node, const Request& request, const std::vector<RankPlan>& plan) {
  ASSERT_EQ(std::ssize(plan), request.ranks);
  std::map<int, const Core*> core_of;
  for (const Core& core : node.machine.cores) {
    for (const int cpu : core.cpus) core_of[cpu] = &core;
  }
  std::map<const Core*, const RankPlan*> owner;
  for (const RankPlan& rank : plan) {
    ASSERT_EQ(std::ssize(rank.places), request.threads);
    for (const CpuSet& place : rank.places) ASSERT_FALSE(place.empty());
    CpuSet used = rank.cpus();
    const bool own_cpu = !rank.progress_cpu || used.insert(*rank.progress_cpu).second;
    ASSERT_TRUE(own_cpu || request.oversubscribe);
    for (const int cpu : used) {
      ASSERT_TRUE(core_of.contains(cpu));
      const bool alone = owner.emplace(core_of[cpu], &rank).first->second == &rank;
      ASSERT_TRUE(alone || request.oversubscribe);
    }
    const auto is_near = [&](const Core& core) { return core.numa == rank.gpu->numa; };
    if (rank.far_from_gpu()) {
      ASSERT_TRUE(std::ranges::none_of(node.machine.cores, is_near));
    }
  }
  const auto idle = std::ssize(node.machine.cores) - std::ssize(owner);
  ASSERT_TRUE(idle >= request.ranks * request.cpu_for_os || request.oversubscribe);
}

TEST(Plan, EveryPlanIsDisjointAllowedAndNonEmpty) {
  const std::vector<Node> shapes{node_with("pack:2 numa:2 core:6 pu:2"),
                                 node_with("pack:1 numa:4 core:8 pu:1"),
                                 node_with("numa:2 l3:3 core:4 pu:2"),
                                 with_fast_cores(node_with("numa:2 l3:2 core:6 pu:2"), "4-9,20-39"),
                                 node_with("pack:2 numa:1 core:5 pu:4")};
  std::mt19937 random{5};
  const auto below = [&](std::size_t limit) { return static_cast<int>(random() % limit); };
  int planned = 0, refused = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    SCOPED_TRACE(trial);
    Node node = shapes[below(shapes.size())];
    const int density = 2 + below(9), span = 8 + below(60);
    CpuSet allowed{below(32)};
    for (int cpu = 0; cpu < span; ++cpu) {
      if (below(10) < density) allowed.insert(cpu);
    }
    node.machine = node.machine.restricted_to(allowed);
    for (int gpu = below(3) * below(5); gpu > 0; --gpu) {
      node.gpus.add(below(8) ? std::optional{below(node.numa_distance.size())} : std::nullopt);
    }
    Request request = asking(1 + below(8), 1 + below(3), static_cast<ProgressCpu>(below(4)));
    if (below(4) == 0) request.rank_stride = 1 + below(5);
    request.omp_stride = 1 + below(4) / 3;
    request.cpu_shift = below(4) / 3;
    request.cpu_for_os = below(4) / 3;
    request.oversubscribe = below(5) == 0;
    if (const int most = most_that_fit(node, request); most >= 0) {
      ++refused;
      request.ranks = most + 1;
      ASSERT_EQ(most_that_fit(node, request), most);
      if ((request.ranks = most) == 0) continue;
    }
    ++planned;
    ASSERT_NO_FATAL_FAILURE(expect_sound(node, request, plan_node(node, request)));
  }
  EXPECT_GT(planned, 500);
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace overlap::placement
