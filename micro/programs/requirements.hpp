// What must hold before anything is measured. Both are collective, and throw UsageError.
#pragma once

#include "micro/ops/case.hpp"

namespace overlap::micro {

void require_ranks(const Job& job, int least);
// Every case's buffers fit, and some case is not skipped.
void require_runnable(const std::vector<Case>& plan, const Options& options, const Job& job);

}  // namespace overlap::micro
