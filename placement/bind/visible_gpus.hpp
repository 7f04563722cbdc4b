// Narrows a node's GPUs to the list that the job inherited.
#pragma once

#include "placement/bind/node.hpp"
#include "support/launchers.hpp"

namespace overlap::placement {

// The one variable that overlap_bind narrows with.
const char* visibility_variable(Vendor vendor);
// Variables that would narrow again, by index into what that one leaves. The first that is set
// counts.
std::vector<const char*> upper_visibility_variables(Vendor vendor);

// Keeps the listed GPUs, in the list's order. Where a vendor is known but none of its GPUs was
// found, the list is taken at its word. Throws std::invalid_argument for a GPU that is not there.
Gpus visible_gpus(Gpus gpus, const support::Environment& environment);

}  // namespace overlap::placement
