// Flux's variables do not say how many ranks share a node, and its nodes can be uneven.
#pragma once

#include <optional>

namespace overlap::placement {

// Asks the `flux` command about this rank's node. Empty if it gives no answer.
std::optional<int> ask_flux_for_local_count();

}  // namespace overlap::placement
