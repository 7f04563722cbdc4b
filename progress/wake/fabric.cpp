#include "progress/wake/fabric.hpp"

namespace overlap::progress {

const char* Fabric::name() {
  const std::lock_guard lock{mutex_};
  return ever_armed_ || !queues_.empty() ? name_ : nullptr;
}

bool Fabric::arm(std::vector<pollfd>& descriptors) {
  const std::lock_guard lock{mutex_};
  bool quiet = true;
  std::erase_if(queues_, [&](Queue& queue) {
    const Armed armed = queue.arm();
    if (armed == Armed::yes) descriptors.push_back({queue.descriptor, POLLIN, 0});
    ever_armed_ |= armed == Armed::yes;
    queue.refusals = armed == Armed::busy ? std::min(queue.refusals + 1, kMostRefusals) : 0;
    quiet &= armed != Armed::busy || queue.refusals == kMostRefusals;
    return armed == Armed::failed;
  });
  return quiet;
}

void Fabric::add(void* queue, int descriptor, std::function<Armed()> arm) {
  const std::lock_guard lock{mutex_};
  queues_.push_back({queue, descriptor, std::move(arm)});
}

void Fabric::remove(void* queue) {
  const std::lock_guard lock{mutex_};
  std::erase_if(queues_, [&](const Queue& each) { return each.handle == queue; });
}

}  // namespace overlap::progress
