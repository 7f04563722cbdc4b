// What overlap_bind reads from the environment, and what it writes there.
#include <gtest/gtest.h>

#include "placement/bind/exports.hpp"
#include "placement/bind/job_cpus.hpp"
#include "placement/bind/visible_gpus.hpp"

namespace overlap::placement {
namespace {

using Variables = std::map<std::string, std::string>;

support::Environment holding(const Variables& variables) {
  return [=](const char* name) {
    return variables.contains(name) ? variables.at(name).c_str() : nullptr;
  };
}

Gpus four_gpus(Vendor vendor) {
  Gpus gpus{vendor, {}};
  for (int numa = 0; const char* uuid : {"GPU-aa00", "GPU-aa11", "GPU-bb22", "GPU-cc33"}) {
    gpus.add(numa++, uuid);
  }
  return gpus;
}

// Each visible GPU as "NAME@NUMA ".
std::string seen(const Gpus& gpus, const Variables& variables) {
  std::string text;
  for (const Gpu& gpu : visible_gpus(gpus, holding(variables)).devices) {
    text += gpu.name + '@' + std::to_string(gpu.numa.value_or(-1)) + ' ';
  }
  return text;
}

TEST(VisibleGpus, TakeIndicesAndUuids) {
  const auto listed = [](const char* list) {
    return seen(four_gpus(Vendor::kNvidia), {{"CUDA_VISIBLE_DEVICES", list}});
  };
  EXPECT_EQ(listed("3,1,3"), "3@3 1@1 ");
  EXPECT_EQ(listed("GPU-bb22,GPU-c,2"), "GPU-bb22@2 GPU-c@3 ");
  EXPECT_EQ(listed("MIG-77"), "MIG-77@-1 ");
  EXPECT_EQ(listed("1,-1,2"), "1@1 ");
  for (const char* none : {"", "-1", "NoDevFiles"}) EXPECT_EQ(listed(none), "");
  for (const char* bad : {"4", "x", "-2", "GPU-aa", "GPU-dd"}) {
    EXPECT_THROW(listed(bad), std::invalid_argument) << bad;
  }
}

TEST(VisibleGpus, HipIndexesWhatRocrLeaves) {
  const Gpus amd = four_gpus(Vendor::kAmd);
  EXPECT_EQ(seen(amd, {{"ROCR_VISIBLE_DEVICES", "1,2,3"}, {"HIP_VISIBLE_DEVICES", "2,0"}}),
            "3@3 1@1 ");
  EXPECT_EQ(seen(amd, {{"CUDA_VISIBLE_DEVICES", "2"}}), "2@2 ");
  EXPECT_EQ(seen(amd, {{"ROCR_VISIBLE_DEVICES", ""}, {"HIP_VISIBLE_DEVICES", "0"}}), "");
  EXPECT_EQ(seen(amd, {{"ROCR_VISIBLE_DEVICES", "2,3"}, {"CUDA_VISIBLE_DEVICES", "2,3"}}),
            "2@2 3@3 ");
}

TEST(VisibleGpus, AListStandsInWhereOnlyTheVendorIsKnown) {
  EXPECT_EQ(seen({Vendor::kNvidia, {}}, {{"CUDA_VISIBLE_DEVICES", "5,GPU-x"}}), "5@-1 GPU-x@-1 ");
  EXPECT_EQ(seen({}, {{"CUDA_VISIBLE_DEVICES", "0"}}), "");
}

TEST(Exports, OnlyOneLayerNarrows) {
  const Gpus amd = four_gpus(Vendor::kAmd);
  const RankPlan plan{{{{2, 66}, {3}}, 67, {0}}, amd.devices[2]};
  EXPECT_EQ(rank_exports(plan, 5, amd, false, holding({{"OMP_NUM_THREADS", "2,4"}})),
            (Exports{{"LOCAL_RANK", "5"},
                     {"OMP_NUM_THREADS", "2,4"},
                     {"OMP_PLACES", "{2,66},{3}"},
                     {"OMP_PROC_BIND", "close"},
                     {"GOMP_CPU_AFFINITY", std::nullopt},
                     {"KMP_AFFINITY", std::nullopt},
                     {"KMP_HW_SUBSET", std::nullopt},
                     {"PROGRESS_CPUS", "67"},
                     {"MV2_ENABLE_AFFINITY", "0"},
                     {"MVP_ENABLE_AFFINITY", "0"},
                     {"ROCR_VISIBLE_DEVICES", "2"},
                     {"HIP_VISIBLE_DEVICES", std::nullopt},
                     {"CUDA_VISIBLE_DEVICES", std::nullopt},
                     {"GPU_DEVICE_ORDINAL", std::nullopt}}));
}

TEST(Exports, PeersFollowTheRanksOwnGpu) {
  const Gpus nvidia = four_gpus(Vendor::kNvidia);
  const RankPlan plan{{{{0}}, std::nullopt, {0}}, nvidia.devices[2]};
  Exports exports = rank_exports(plan, 0, nvidia, true, holding({}));
  EXPECT_EQ(exports["CUDA_VISIBLE_DEVICES"], "2,0,1,3");
  EXPECT_EQ(exports["CUDA_DEVICE_ORDER"], "PCI_BUS_ID");
  EXPECT_FALSE(exports.contains("ROCR_VISIBLE_DEVICES"));
}

TEST(JobCpus, AreAllOfSlurmsMasks) {
  const auto cpus = [](const char* type, const char* list) {
    return job_cpus(support::LocalRank{0, 2, 0, "Slurm"},
                    holding({{"SLURM_CPU_BIND_TYPE", type}, {"SLURM_CPU_BIND_LIST", list}}));
  };
  EXPECT_EQ(cpus("mask_cpu:", "0x0C,0x10000000000000000*2"), (CpuSet{2, 3, 64}));
  EXPECT_EQ(cpus("map_cpu:", "7,0x10*2"), (CpuSet{7, 16}));
  EXPECT_EQ(cpus("none", ""), thread_affinity());
}

}  // namespace
}  // namespace overlap::placement
