// Notices that many ranks may have reason to print, and that a user wants to read once.
#pragma once

#include <string>

#include "progress/node/registry.hpp"

namespace overlap::progress {

enum class HoldsFor {
  rank,     // Perhaps this rank alone, so each node prints it once.
  program,  // All ranks of the program, so the first node speaks for all.
};

// From then on, ranks agree through the registry. Before, only the launcher's first rank speaks for
// the program.
void share_notices(NodeRegistry& registry, bool speaks_for_program);
void notice_once(HoldsFor scope, const std::string& text);

}  // namespace overlap::progress
