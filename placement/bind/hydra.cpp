#include "placement/bind/hydra.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "support/job_id.hpp"
#include "support/processes.hpp"

namespace overlap::placement {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

fs::path folder_of(pid_t process) { return fs::path{"/proc"} / std::to_string(process); }

std::string name_of(pid_t process) {
  std::string name;
  std::getline(std::ifstream{folder_of(process) / "comm"}, name);
  return name;
}

std::vector<pid_t> processes_with(auto property) {
  std::vector<pid_t> found;
  std::error_code hidden;
  for (const fs::directory_entry& entry : fs::directory_iterator{"/proc", hidden}) {
    const pid_t process = std::atoi(entry.path().filename().c_str());
    if (process > 0 && property(process)) found.push_back(process);
  }
  return found;
}

// Containers and emulated hosts show in one /proc, but have other host names or CPUs. A proxy whose
// ranks have ended shows only the latter.
bool is_proxy_beside(pid_t own, pid_t other) {
  cpu_set_t ours[8]{};
  cpu_set_t theirs[8]{};
  if (name_of(other) != name_of(own) || sched_getaffinity(own, sizeof ours, ours) != 0 ||
      sched_getaffinity(other, sizeof theirs, theirs) != 0) {
    return false;
  }
  std::error_code ended;
  const fs::path host = fs::read_symlink(folder_of(other) / "ns/uts", ended);
  return CPU_EQUAL_S(sizeof ours, ours, theirs) &&
         (ended || host == fs::read_symlink(folder_of(own) / "ns/uts", ended));
}

// mpiexec forks a proxy or a remote shell for every host before any rank starts, and reaps none
// before the job's end. So all ranks find the same answer.
bool all_proxies_are_here(pid_t proxy) {
  const pid_t mpiexec = support::parent_of(proxy);
  const std::string name = name_of(mpiexec);
  if (!support::is_launcher(name)) return false;
  const auto children =
      processes_with([&](pid_t process) { return support::parent_of(process) == mpiexec; });
  const auto give_up = std::chrono::steady_clock::now() + 2s;
  return children.size() > 1 && std::ranges::all_of(children, [&](pid_t child) {
           // It has its parent's name until its exec.
           while (name_of(child) == name && std::chrono::steady_clock::now() < give_up) {
             std::this_thread::sleep_for(1ms);
           }
           return is_proxy_beside(proxy, child);
         });
}

void warn_of_other_proxies(pid_t proxy) {
  const std::string job = support::hydra_job_of(proxy);
  const auto others = processes_with([&](pid_t other) {
    return other > proxy && is_proxy_beside(proxy, other) && support::hydra_job_of(other) == job &&
           support::parent_of(other) != proxy;  // That is a rank before its exec.
  });
  if (job.empty() || others.empty()) return;
  fmt::print(stderr,
             "overlap_bind: the list of hosts has several names for this machine, and the ranks of "
             "each get the same CPUs; name it once\n");
}

}  // namespace

support::LocalRank merge_hydra_proxies(support::LocalRank local) {
  const int world_size = std::atoi(support::variable("PMI_SIZE").c_str());
  if (local.launcher != "Hydra" || !local.world_rank || local.count >= world_size) return local;
  const pid_t proxy = support::launcher_process(local);
  if (proxy == 0) return local;
  if (all_proxies_are_here(proxy)) {
    local.rank = *local.world_rank;
    local.count = world_size;
  } else if (local.rank == 0) {
    warn_of_other_proxies(proxy);
  }
  return local;
}

}  // namespace overlap::placement
