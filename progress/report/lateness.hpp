// Whether the kernel let a woken thread run in time.
#pragma once

#include <string>

namespace overlap::progress {

// Empty unless the thread usually had to wait for its CPU. `statistics` is the text of its
// /proc/PID/task/TID/schedstat, and `kernel` that of `uname -r`.
std::string why_late(const std::string& statistics, const std::string& kernel);
// The same, for a thread of this process.
std::string why_late(int thread_id);

}  // namespace overlap::progress
