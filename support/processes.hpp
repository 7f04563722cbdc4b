// The processes above this one, as /proc shows them.
#pragma once

#include <sys/types.h>

#include <vector>

#include "support/launchers.hpp"

namespace overlap::support {

// 0 if there is none, or /proc does not say.
pid_t parent_of(pid_t process);
// The parent first. The list ends with init, or with the first process that /proc hides.
std::vector<pid_t> ancestors();
// The nearest that is no part of this rank, as a wrapper script is. 0 if /proc does not show it.
pid_t launcher_process(const LocalRank& local);

}  // namespace overlap::support
