#include "progress/preload/interpose/handlers.hpp"

#include <deque>

namespace overlap::preload {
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

void defer_to_program(std::function<void()> handler) {
  const std::lock_guard lock{deferred().mutex};
  deferred().handlers.push_back(std::move(handler));
  layer.fall_behind();
}

void run_deferred() {
  for (std::unique_lock lock{deferred().mutex}; !deferred().handlers.empty(); lock.lock()) {
    const std::function<void()> handler = std::move(deferred().handlers.front());
    deferred().handlers.pop_front();
    lock.unlock();
    handler();
  }
}

}  // namespace overlap::preload
