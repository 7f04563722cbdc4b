#include "progress/thread/descriptors.hpp"

#include <algorithm>
#include <utility>

namespace overlap::progress {
namespace {

// An MPI has an array or two. One that makes a new array for each call must not fill the memory.
constexpr std::size_t kMostGroups = 16;

}  // namespace

void Descriptors::note_poll(std::span<const pollfd> polled, bool ready) {
  const std::lock_guard lock{mutex_};
  std::size_t index = 0;
  while (index < used_ && groups_[index].array != polled.data()) ++index;
  index = std::min(index, kMostGroups - 1);
  used_ = std::max(used_, index + 1);
  if (groups_.size() < used_) groups_.resize(used_);
  groups_[index].array = polled.data();
  groups_[index].members.assign(polled.begin(), polled.end());
  ready_ |= ready;
  ever_seen_ = true;
}

void Descriptors::note_epoll(int descriptor, bool ready) {
  const std::lock_guard lock{mutex_};
  if (std::ranges::count(epolls_, descriptor) == 0) epolls_.push_back(descriptor);
  ready_ |= ready;
  ever_seen_ = true;
}

void Descriptors::forget() {
  const std::lock_guard lock{mutex_};
  used_ = 0;
  epolls_.clear();
}

bool Descriptors::take_ready() {
  const std::lock_guard lock{mutex_};
  return std::exchange(ready_, false);
}

bool Descriptors::ever_seen() {
  const std::lock_guard lock{mutex_};
  return ever_seen_;
}

std::span<pollfd> Descriptors::to_watch(std::span<const int> extra, short events) {
  const std::lock_guard lock{mutex_};
  watched_.clear();
  const auto add = [&](int descriptor, short wanted) {
    if (descriptor < 0 || std::ranges::binary_search(muted_, descriptor)) return;
    watched_.push_back({descriptor, static_cast<short>(wanted & events), 0});
  };
  for (const Group& group : std::span{groups_}.first(used_)) {
    for (const pollfd& member : group.members) add(member.fd, member.events);
  }
  for (const int descriptor : epolls_) add(descriptor, POLLIN);
  for (const int descriptor : extra) add(descriptor, POLLIN);
  ever_seen_ |= !extra.empty();
  return watched_;
}

void Descriptors::mute_ready() {
  for (const pollfd& each : watched_) {
    if (each.revents != 0) muted_.push_back(each.fd);
  }
  std::ranges::sort(muted_);
}

}  // namespace overlap::progress
