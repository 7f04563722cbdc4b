#include "micro/job/job.hpp"

#include <gtest/gtest.h>

#include "micro/job/variables.hpp"

namespace overlap::micro {
namespace {

Job job_of(std::vector<RankInfo> ranks) {
  Job job;
  job.ranks = std::move(ranks);
  derive_layout(job);
  return job;
}

TEST(Job, CountsHostsAndTheFullestOne) {
  const Job job = job_of({{"a", "A", {0}}, {"b", "B", {0}}, {"a", "A", {1}}});
  EXPECT_EQ(job.hosts, (std::vector<std::string>{"a", "b"}));
  EXPECT_EQ(job.ranks_per_node, 2);
  EXPECT_FALSE(job.oversubscribed);
}

TEST(Job, FindsMoreThreadsThanCpus) {
  EXPECT_FALSE(job_of({{"a", "A", {0, 1}}, {"a", "A", {0, 1}}}).oversubscribed);
  EXPECT_TRUE(job_of({{"a", "A", {0, 1}, 2}, {"a", "A", {0, 1}}}).oversubscribed);
  EXPECT_TRUE(job_of({{"a", "A", {0}}, {"a", "A", {0}}, {"a", "A", {1, 2, 3}}}).oversubscribed);
  // Emulated hosts on one machine.
  EXPECT_TRUE(job_of({{"a", "A", {0}}, {"b", "A", {0}}}).oversubscribed);
}

TEST(Job, RecordsOnlyTuningVariables) {
  for (const char* name : {"PROGRESS_WAIT", "OMP_NUM_THREADS", "UCX_TLS", "OMPI_MCA_pml",
                           "MPIR_CVAR_ASYNC_PROGRESS", "HSA_XNACK"}) {
    EXPECT_TRUE(is_tuning_variable(name)) << name;
  }
  for (const char* name : {"HOME", "PATH", "API_TOKEN"}) {
    EXPECT_FALSE(is_tuning_variable(name)) << name;
  }
}

TEST(Job, RecordsOnlyValuesThatAreKnownToBeHarmless) {
  EXPECT_EQ(if_harmless("UCX_TLS", "tcp,self"), "tcp,self");
  EXPECT_EQ(if_harmless("OMPI_MCA_osc", "^sm,ucx"), "^sm,ucx");
  EXPECT_EQ(if_harmless("HSA_XNACK", "1"), "1");
  EXPECT_EQ(if_harmless("OMPI_MCA_mca_base_env_list", "A=hunter2"), std::nullopt);
  EXPECT_EQ(if_harmless("OMPI_MCA_site_token", "1234"), std::nullopt);
  EXPECT_EQ(if_harmless("UCX_NEW_THING", "hunter2"), std::nullopt);
  EXPECT_EQ(if_harmless("UCX_TLS", std::string(1'000'000, 'a')), std::nullopt);
}

}  // namespace
}  // namespace overlap::micro
