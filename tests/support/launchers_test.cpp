#include "support/launchers.hpp"

#include <gtest/gtest.h>

#include <map>

namespace overlap::support {
namespace {

using Variables = std::map<std::string, std::string>;

Environment holding(const Variables& variables) {
  return [=](const char* name) {
    return variables.contains(name) ? variables.at(name).c_str() : nullptr;
  };
}

// The rank, count and world rank that these variables give, with -1 for unknown.
std::vector<int> place_from(const Variables& variables) {
  const auto found = find_local_rank(holding(variables));
  if (!found) return {};
  return {found->rank, found->count.value_or(-1), found->world_rank.value_or(-1)};
}

TEST(LocalRank, ReadsEachLauncher) {
  for (const auto& [rank, count, world] : std::vector<std::array<std::string, 3>>{
           {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_RANK"},
           {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_RANK"},
           {"MPI_LOCALRANKID", "MPI_LOCALNRANKS", "PMI_RANK"},
           {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", "PALS_RANKID"}}) {
    EXPECT_EQ(place_from({{rank, "1"}, {count, "4"}, {world, "9"}}), (std::vector{1, 4, 9}));
  }
  EXPECT_TRUE(place_from({}).empty());
}

TEST(LocalRank, TheInnermostLauncherSaysWhichRankIsFirst) {
  EXPECT_TRUE(launched_as_first_rank(holding({})));
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK", "PALS_RANKID",
                           "FLUX_TASK_RANK", "SLURM_PROCID", "PMIX_RANK"}) {
    EXPECT_TRUE(launched_as_first_rank(holding({{name, "0"}}))) << name;
    EXPECT_FALSE(launched_as_first_rank(holding({{name, "3"}}))) << name;
  }
  // Hydra's ranks inherit these from the srun that started its daemon.
  EXPECT_FALSE(launched_as_first_rank(
      holding({{"PMI_RANK", "1"}, {"PMIX_RANK", "0"}, {"SLURM_PROCID", "0"}})));
}

TEST(LocalRank, AJobIsOnOneNodeOnlyIfTheLauncherShowsIt) {
  const auto on_one_node = [](const Variables& all) { return launched_on_one_node(holding(all)); };
  EXPECT_TRUE(on_one_node({}));
  EXPECT_FALSE(on_one_node({{"PMIX_RANK", "0"}}));
  EXPECT_FALSE(on_one_node({{"MPI_LOCALRANKID", "0"}}));
  for (const std::string size : {"2", "4", "many"}) {
    EXPECT_EQ(on_one_node({{"MPI_LOCALRANKID", "0"}, {"MPI_LOCALNRANKS", "2"}, {"PMI_SIZE", size}}),
              size == "2");
    EXPECT_EQ(on_one_node({{"SLURM_LOCALID", "0"},
                           {"SLURM_NODEID", "0"},
                           {"SLURM_STEP_TASKS_PER_NODE", size == "2" ? "2" : "2(x2)"},
                           {"SLURM_STEP_NUM_TASKS", size}}),
              size == "2");
  }
}

TEST(LocalRank, FluxHasACountOnlyOnOneNode) {
  const auto count = [](const char* nodes) {
    return place_from(
        {{"FLUX_TASK_LOCAL_ID", "1"}, {"FLUX_JOB_SIZE", "8"}, {"FLUX_JOB_NNODES", nodes}})[1];
  };
  EXPECT_EQ(count("1"), 8);
  EXPECT_EQ(count("2"), -1);
}

TEST(LocalRank, SlurmOnACrayIsNotPals) {
  Variables task{{"PALS_APID", "81.0"},
                 {"PALS_LOCAL_RANKID", "1"},
                 {"PALS_RANKID", "5"},
                 {"SLURM_LOCALID", "1"},
                 {"SLURM_PROCID", "5"},
                 {"SLURM_NODEID", "1"},
                 {"SLURM_STEP_TASKS_PER_NODE", "4,3"}};
  const auto launcher = [&] {
    return find_local_rank(holding(task)).value_or(LocalRank{}).launcher;
  };
  EXPECT_EQ(place_from(task), (std::vector{1, 3, 5}));
  task["PALS_LOCAL_SIZE"] = "3";
  EXPECT_EQ(launcher(), "Slurm");
  // A Flux that srun started hands those variables on to its own ranks.
  task.insert({{"FLUX_TASK_LOCAL_ID", "0"}, {"FLUX_TASK_RANK", "0"}});
  EXPECT_EQ(launcher(), "Flux");
  EXPECT_TRUE(launched_as_first_rank(holding(task)));
  task["PALS_APID"] = "5f1c0a52-7d3e-4b1a-9c55-0e6f2a8d4b77";
  EXPECT_EQ(launcher(), "PALS");
}

TEST(LocalRank, ExpandsSlurmsList) {
  const auto count = [](const char* list, const char* node) {
    return place_from(
        {{"SLURM_LOCALID", "0"}, {"SLURM_STEP_TASKS_PER_NODE", list}, {"SLURM_NODEID", node}})[1];
  };
  EXPECT_EQ(count("4(x2),3,2(x5)", "1"), 4);
  EXPECT_EQ(count("4(x2),3,2(x5)", "2"), 3);
  EXPECT_EQ(count("4(x2),3,2(x5)", "7"), 2);
  for (const char* list : {"4(x2)", "4(x", "", "a,b,c", "4(x3"}) {
    EXPECT_THROW(count(list, "2"), std::invalid_argument) << list;
  }
}

TEST(LocalRank, AnMpirunInsideABatchJobWins) {
  EXPECT_EQ(place_from({{"SLURM_LOCALID", "0"}, {"SLURM_PROCID", "0"}, {"MPI_LOCALRANKID", "3"}}),
            (std::vector{3, -1, -1}));
}

TEST(LocalRank, RejectsWhatIsNotANumber) {
  for (const char* value : {"", "-1", "2x", "99999999999"}) {
    EXPECT_THROW(place_from({{"MPI_LOCALRANKID", value}}), std::invalid_argument) << value;
  }
}

TEST(SplitJob, IsAWorldOfOneAmongPeers) {
  const Environment hydra = holding({{"MPI_LOCALRANKID", "0"}, {"MPI_LOCALNRANKS", "2"}});
  EXPECT_EQ(split_job(1, hydra).value_or(LocalRank{}).launcher, "Hydra");
  EXPECT_FALSE(split_job(2, hydra));
  // With one rank on each node, only the later ranks can tell.
  for (const std::string rank : {"0", "1"}) {
    const Variables alone{{"MPI_LOCALRANKID", "0"}, {"MPI_LOCALNRANKS", "1"}, {"PMI_RANK", rank}};
    EXPECT_EQ(split_job(1, holding(alone)).has_value(), rank == "1");
  }
  EXPECT_FALSE(split_job(1, holding({})));
  EXPECT_FALSE(split_job(1, holding({{"MPI_LOCALRANKID", "x"}, {"MPI_LOCALNRANKS", "2"}})));
}

TEST(SplitJob, IsNotAShellInASlurmAllocation) {
  for (const std::string rank : {"0", "1"}) {
    const Variables task{{"SLURM_LOCALID", rank},
                         {"SLURM_PROCID", rank},
                         {"SLURM_NODEID", "0"},
                         {"SLURM_STEP_TASKS_PER_NODE", "4"}};
    EXPECT_EQ(split_job(1, holding(task)).has_value(), rank == "1");
  }
}

TEST(IsLauncher, GoesByTheLastPartOfThePath) {
  for (const char* name :
       {"mpirun", "/usr/bin/mpirun.mpich", "mpiexec.hydra", "mpirun_rsh", "prterun", "srun"}) {
    EXPECT_TRUE(is_launcher(name)) << name;
  }
  for (const char* name : {"", "srunner", "/opt/mpirun/app", "hydra_pmi_proxy", "my_mpirun"}) {
    EXPECT_FALSE(is_launcher(name)) << name;
  }
}

}  // namespace
}  // namespace overlap::support
