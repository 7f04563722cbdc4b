// Hydra starts one proxy for each name in its list of hosts, and numbers each proxy's ranks from 0,
// even if two names are one machine.
#pragma once

#include "support/launchers.hpp"

namespace overlap::placement {

// Counts the ranks of all proxies together, if the whole job is on this machine. If only a part is,
// their number cannot be told, and a notice says that they will share CPUs.
support::LocalRank merge_hydra_proxies(support::LocalRank local);

}  // namespace overlap::placement
