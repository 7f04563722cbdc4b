// The processes above this one, as /proc shows them.
#pragma once

#include <sys/types.h>

#include <vector>

namespace overlap::support {

// The parent first. The list ends with init, or with the first process that /proc hides.
std::vector<pid_t> ancestors();

}  // namespace overlap::support
