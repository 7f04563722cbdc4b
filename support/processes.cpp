#include "support/processes.hpp"

#include <unistd.h>

#include <fstream>
#include <string>

namespace overlap::support {
namespace {

// 0 if there is none, or /proc does not say.
pid_t parent_of(pid_t process) {
  std::ifstream status{"/proc/" + std::to_string(process) + "/status"};
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return std::stoi(line.substr(line.find(':') + 1));
  }
  return 0;
}

}  // namespace

std::vector<pid_t> ancestors() {
  std::vector<pid_t> found;
  for (pid_t process = getppid(); process != 0; process = parent_of(process)) {
    found.push_back(process);
  }
  return found;
}

}  // namespace overlap::support
