#include "progress/node/notices.hpp"

#include "progress/base/error.hpp"
#include "support/launchers.hpp"

namespace overlap::progress {
namespace {

// Written inside MPI_Init, the first before the second.
constinit bool node_speaks = false;
constinit std::atomic<NodeRegistry*> shared_registry{nullptr};

}  // namespace

void share_notices(NodeRegistry& registry, bool speaks_for_program) {
  node_speaks = speaks_for_program;
  shared_registry = &registry;
}

void notice_once(HoldsFor scope, const std::string& text) {
  NodeRegistry* const registry = shared_registry.load();
  const bool speaks = registry != nullptr ? node_speaks : support::launched_as_first_rank();
  if (scope == HoldsFor::program && !speaks) return;
  if (registry == nullptr || registry->first_to_say(text)) notice(text);
}

}  // namespace overlap::progress
