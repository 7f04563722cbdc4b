#pragma once

#include "micro/job/mpi.hpp"
#include "micro/ops/case.hpp"
#include "micro/ops/operation.hpp"

namespace overlap::micro {

// Collective. Whether the operation's data goes round the emulated link, by the byte counters of
// the hosts' interfaces. False if there is no such link, or nobody to talk to.
bool bypasses_link(const Job& job, const Comm& comm, const Case& planned, Operation& operation);

}  // namespace overlap::micro
