#include "progress/job/notices.hpp"

#include "progress/error.hpp"
#include "support/launchers.hpp"

namespace overlap::progress {
namespace {

// Written inside MPI_Init, the first before the second.
constinit bool node_speaks = false;
constinit std::atomic<Roll*> shared_roll{nullptr};

}  // namespace

void share_notices(Roll& roll, bool speaks_for_program) {
  node_speaks = speaks_for_program;
  shared_roll = &roll;
}

void notice_once(Cause cause, const std::string& text) {
  Roll* const roll = shared_roll.load();
  const bool speaks = roll != nullptr ? node_speaks : support::launched_as_first_rank();
  if (cause == Cause::program && !speaks) return;
  if (roll == nullptr || roll->first_to_say(text)) notice(text);
}

}  // namespace overlap::progress
