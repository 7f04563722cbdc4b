#pragma once

#include "micro/harness/operation.hpp"
#include "micro/harness/session.hpp"

namespace overlap::micro {

// Sets the variant columns that every sweep has.
void label_sweep(Label& label, const Options& options);

// Collective. Measures `operation` at every compute percentage in every mode, and records the case
// in `session`. docs/method.md gives the reasons for each step.
void run_sweep(Session& session, const Label& label, Operation& operation);

}  // namespace overlap::micro
