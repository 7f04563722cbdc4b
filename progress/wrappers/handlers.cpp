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

OutsideMpi::OutsideMpi() {
  Tracker* const tracker = wrappers.in_use.load();
  if (tracker == nullptr || this_thread.beside_gate || !is_nested(*tracker)) return;
  was_on_full_path_ = std::exchange(this_thread.on_full_path, false);
  this_thread.awaits = false;
  left_ = tracker;
  tracker->gate.leave();
}

OutsideMpi::~OutsideMpi() {
  if (left_ == nullptr) return;
  left_->gate.enter();
  this_thread.on_full_path = was_on_full_path_;
}

}  // namespace overlap::progress
