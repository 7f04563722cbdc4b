#include "progress/wrappers/handlers.hpp"

#include <deque>

namespace overlap::progress {
namespace {

struct Deferred {
  std::mutex mutex;
  std::deque<std::function<void()>> handlers;
};

Deferred& deferred() {
  static auto* const kept = new Deferred;
  return *kept;
}

}  // namespace

// Errors are rare, so the fast path, which does not look for them, is simply given up.
void defer_handler(std::function<void()> handler) {
  const std::lock_guard lock{deferred().mutex};
  deferred().handlers.push_back(std::move(handler));
  wrappers.has_deferred = true;
  wrappers.fast = nullptr;
}

void run_deferred_handlers() {
  for (std::unique_lock lock{deferred().mutex}; !deferred().handlers.empty(); lock.lock()) {
    const std::function<void()> handler = std::move(deferred().handlers.front());
    deferred().handlers.pop_front();
    wrappers.has_deferred = !deferred().handlers.empty();
    lock.unlock();
    handler();
  }
}

void run_handler(const std::function<void()>& handler) {
  Tracker* const tracker = wrappers.in_use.load();
  if (tracker == nullptr || this_thread.beside_gate || wrappers.handlers_run_locked ||
      !is_nested(*tracker)) {
    return handler();
  }
  const bool on_full_path = std::exchange(this_thread.on_full_path, false);
  const bool holds_gate = std::exchange(this_thread.holds_gate, false);
  this_thread.awaits = false;
  ++tracker->unfinished_handlers;
  holds_gate ? tracker->sleeper.release() : tracker->gate.leave();
  handler();
  holds_gate ? tracker->gate.hold() : tracker->gate.enter();
  --tracker->unfinished_handlers;
  this_thread.on_full_path = on_full_path;
  this_thread.holds_gate = holds_gate;
}

}  // namespace overlap::progress
