// MPICH, and the MPIs that share its ABI: Intel MPI, MVAPICH and Cray MPICH. It also serves the
// standard ABI, since nothing here is done without asking which MPI runs.
#include <cstdio>

#include "progress/loader/library.hpp"
#include "progress/quirks/mpich_finalize.hpp"
#include "progress/quirks/quirks.hpp"
#include "support/launchers.hpp"

namespace overlap::quirks {

const char* thread_level_variable() {
  return loader::mpi_version().starts_with("Open MPI") ? "OMPI_MPI_THREAD_LEVEL"
                                                       : "MPIR_CVAR_DEFAULT_THREAD_LEVEL";
}

const char* own_thread_variable() {
  for (const char* name : {"MPIR_CVAR_ASYNC_PROGRESS", "MPICH_ASYNC_PROGRESS",
                           "I_MPI_ASYNC_PROGRESS", "MVP_ASYNC_PROGRESS"}) {
    const std::string value = support::variable(name);
    if (value == "1" || value == "yes" || value == "true" || value == "on") return name;
  }
  return nullptr;
}

// We leave the variable alone, since switching it off would unbind the program's ranks.
std::string advice_on_threads() {
  const std::string version = loader::mpi_version();
  if (version.find("MVAPICH") == version.npos) return {};
  const char* prefix = version.find("MVAPICH2") != version.npos ? "MV2" : "MVP";
  return std::string{"; set "} + prefix + "_ENABLE_AFFINITY=0, and bind with the launcher";
}

std::string second_thread_hazard(bool) { return {}; }

void watch_engine() {}

std::unique_ptr<Poll> make_poll() { return std::make_unique<Poll>(); }

void prepare_finalize() {
  const std::string version = loader::mpi_version();
  int major = 0;
  int minor = 0;
  if (std::sscanf(version.c_str(), "MPICH Version: %d.%d", &major, &minor) == 2 &&
      std::pair{major, minor} < std::pair{4, 2} && version.find("ch4:ucx") != version.npos) {
    guard_ucx_teardown();
  }
}

}  // namespace overlap::quirks
