#include "support/job_id.hpp"

#include <sys/socket.h>

#include <cstdlib>
#include <fstream>
#include <utility>

#include "support/launchers.hpp"

namespace overlap::support {
namespace {

// MPICH's Hydra puts no id into the environment. Its proxy, which made the rank's PMI socket, has
// the launcher's address and the number of the process group on its command line.
std::string hydra_id() {
  const std::string socket = variable("PMI_FD");
  ucred proxy{};
  socklen_t size = sizeof proxy;
  if (socket.empty() ||
      getsockopt(std::atoi(socket.c_str()), SOL_SOCKET, SO_PEERCRED, &proxy, &size) != 0) {
    return {};
  }
  return hydra_job_of(proxy.pid);
}

}  // namespace

std::string hydra_job_of(pid_t proxy) {
  std::ifstream command{"/proc/" + std::to_string(proxy) + "/cmdline"};
  std::string id;
  for (std::string word, flag; std::getline(command, word, '\0'); flag = word) {
    if (flag == "--control-port" || flag == "--pgid") id.append(word).append("/");
  }
  return id;
}

// Innermost first: an mpirun inside a batch job inherits the scheduler's variables.
std::string job_id() {
  if (std::string id = hydra_id(); !id.empty()) return id;
  for (const auto& [job, part] : {std::pair{"I_MPI_HYDRA_UUID", "HYDRA_BSTRAP_PGID"},
                                  {"PMIX_NAMESPACE", ""},
                                  {"PALS_APID", ""},
                                  {"FLUX_JOB_ID", ""},
                                  {"SLURM_JOB_ID", "SLURM_STEP_ID"}}) {
    if (job == std::string_view{"PALS_APID"} && pals_is_imitated()) continue;
    if (!variable(job).empty()) return variable(job) + '/' + variable(part);
  }
  return variable("PMI_PORT");
}

}  // namespace overlap::support
