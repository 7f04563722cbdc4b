#include "support/processes.hpp"

#include <unistd.h>

#include <fstream>
#include <stdexcept>
#include <string>

namespace overlap::support {
namespace {

bool belongs_to_rank(pid_t process, const LocalRank& local) try {
  std::vector<std::string> entries;
  std::ifstream file{"/proc/" + std::to_string(process) + "/environ"};
  for (std::string entry; std::getline(file, entry, '\0');) entries.push_back(entry);
  const auto theirs = find_local_rank([&](const char* name) -> const char* {
    const std::string start = std::string{name} + '=';
    for (const std::string& entry : entries) {
      if (entry.starts_with(start)) return entry.c_str() + start.size();
    }
    return nullptr;
  });
  return theirs && theirs->launcher == local.launcher && theirs->rank == local.rank;
} catch (const std::invalid_argument&) {
  return false;
}

}  // namespace

pid_t parent_of(pid_t process) {
  std::ifstream status{"/proc/" + std::to_string(process) + "/status"};
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return std::stoi(line.substr(line.find(':') + 1));
  }
  return 0;
}

std::vector<pid_t> ancestors() {
  std::vector<pid_t> found;
  for (pid_t process = getppid(); process != 0; process = parent_of(process)) {
    found.push_back(process);
  }
  return found;
}

pid_t launcher_process(const LocalRank& local) {
  for (const pid_t ancestor : ancestors()) {
    if (!belongs_to_rank(ancestor, local)) return ancestor;
  }
  return 0;
}

}  // namespace overlap::support
