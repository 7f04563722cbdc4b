// A process's place in its job, from the launcher's variables, so it is known before MPI_Init.
// launchers.json lists the launchers.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace overlap::support {

// Gives a variable's value, or null if it is not set.
using Environment = std::function<const char*(const char* name)>;
const char* process_environment(const char* name);
// The same, but empty if it is not set.
std::string variable(const char* name);

// Whether a program, given by its name or path, is one that starts jobs, as mpirun and srun do.
bool is_launcher(std::string_view program_name);

// On a Cray, Slurm and Flux set PALS's variables too, since Cray MPICH reads them.
bool pals_is_imitated(const Environment& environment = process_environment);

struct LocalRank {
  int rank = 0;                   // Among the job's ranks on this node.
  std::optional<int> count;       // Of the job's ranks on this node, if the launcher says.
  std::optional<int> world_rank;  // In the whole job, if the launcher says.
  std::string launcher;           // Its name, for messages.
};

// Empty if no known launcher started this process. Throws std::invalid_argument, naming the
// variable, for a value that makes no sense.
std::optional<LocalRank> find_local_rank(const Environment& environment = process_environment);

// Not empty if a launcher started several processes, yet MPI gives this one a world of one rank, as
// happens under another MPI's launcher.
std::optional<LocalRank> split_job(int world_size,
                                   const Environment& environment = process_environment);

// Whether the launcher's variables show that this node has all of the job's ranks. True with no
// launcher.
bool launched_on_one_node(const Environment& environment = process_environment);

// For a message that a job prints once, before MPI can say which rank this is. True with no
// launcher.
bool launched_as_first_rank(const Environment& environment = process_environment);
// For the other ranks, before they fail: a launcher ends the job at the first failure.
void let_first_rank_speak();

}  // namespace overlap::support
