// What must hold before anything is measured. All are collective, and throw UsageError.
#pragma once

#include "micro/ops/case.hpp"

namespace overlap::micro {

void require_ranks(const Job& job, int least);
// Every rank has loaded the same strategies and pattern as the one whose hashes are recorded.
void require_same_libraries(const Job& job);
// The ranks can start as asked, every case's buffers fit, and some case is not skipped.
void require_runnable(const std::vector<Case>& plan, const Options& options, const Job& job);

}  // namespace overlap::micro
