// Notices that many ranks may have cause to print, and that a user wants to read once.
#pragma once

#include <string>

#include "progress/job/roll.hpp"

namespace overlap::progress {

enum class Cause {
  rank,     // It may hold for this rank alone, so each node prints it once.
  program,  // It holds for all ranks of the program, so the first node speaks for all.
};

// From then on, ranks agree through the roll. Before, only the launcher's first rank speaks for the
// program.
void share_notices(Roll& roll, bool speaks_for_program);
void notice_once(Cause cause, const std::string& text);

}  // namespace overlap::progress
