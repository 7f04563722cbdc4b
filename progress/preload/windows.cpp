#include "progress/preload/windows.hpp"

#include <utility>

namespace overlap::preload {

Window::Window(Roster roster, Needs& needs, Workload& workload)
    : roster_{std::move(roster)},
      pending_(roster_.members.size()),
      needs_{needs},
      workload_{workload} {}

void Window::synchronize_all(Step step, Plea& plea) {
  for (int position = 0; position < std::ssize(pending_); ++position) {
    take_step(step, position, plea);
  }
}

void Window::settle_all() {
  for (Pending& pending : pending_) {
    end_work(pending);
    pending = {};
  }
}

void Window::nudge_targets() {
  for (std::size_t position = 0; position < pending_.size(); ++position) {
    if (pending_[position].is_work) roster_.members[position].peer->nudge();
  }
}

void Windows::add(MPI_Win handle, Flavor flavor, Roster roster) {
  remove(handle);
  with_strangers_ += roster.has_strangers ? 1 : 0;
  table_.try_emplace(handle, std::move(roster), needs_[static_cast<int>(flavor)], workload_);
  changed();
}

void Windows::remove(MPI_Win handle) {
  const auto found = table_.find(handle);
  if (found == table_.end()) return;
  with_strangers_ -= found->second.has_strangers() ? 1 : 0;
  table_.erase(found);
  changed();
}

void Windows::nudge_targets() {
  for (auto& [handle, window] : table_) window.nudge_targets();
}

Window* Windows::search(MPI_Win handle) {
  const auto found = table_.find(handle);
  last_handle_ = handle;
  last_ = found == table_.end() ? nullptr : &found->second;
  return last_;
}

void Windows::changed() {
  using enum progress::Gate::Exposure;
  workload_.gate().expose(with_strangers_ > 0 ? other_nodes : table_.empty() ? nobody : this_node);
  last_handle_ = {};
  last_ = nullptr;
}

}  // namespace overlap::preload
