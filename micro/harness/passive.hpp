#pragma once

#include "micro/harness/operation.hpp"
#include "micro/harness/session.hpp"

namespace overlap::micro {

// Collective. In every mode, the receivers of a one-way `operation` compute while its senders time
// it now and then. Records a row for each mode in `session`.
void run_passive(Session& session, const Label& label, Operation& operation);

}  // namespace overlap::micro
