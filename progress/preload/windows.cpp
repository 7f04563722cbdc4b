#include "progress/preload/windows.hpp"

#include <utility>

namespace overlap::preload {

Window::Window(Roster roster, Needs& needs, Workload& workload)
    : roster_{std::move(roster)},
      pending_(roster_.members.size()),
      needs_{needs},
      workload_{workload} {}

Dependence Window::access(int rank, Kinds kinds, bool has_request, Plea& plea) {
  const int position = roster_.find(rank);
  if (position < 0) {
    if (has_strangers()) workload_.gate().offer_work();
    return {};
  }
  Peer* peer = roster_.members[position].peer;
  plea.ask({peer, &needs_.of(Step::access, kinds), Cause::one_sided});
  Pending& pending = pending_[position];
  pending.remote |= kinds;
  if (!has_request) pending.local |= kinds;
  if (!has_request && !pending.is_work && worth_polling(kinds)) {
    pending.is_work = true;
    workload_.add();
    // A small operation is usually flushed at once, before the thread could wake.
    if ((kinds & kLarge) != 0) workload_.gate().offer_work();
  }
  return {peer, &needs_.of(Step::flush_local, kinds), Cause::one_sided};
}

// A program uses one kind of completion or another; a kind that it never uses stays expected.
bool Window::worth_polling(Kinds kinds) {
  return needs_.of(Step::flush, kinds).expected() && needs_.of(Step::unlock, kinds).expected() &&
         ((kinds & kPut) != 0 || needs_.of(Step::flush_local, kinds).expected());
}

void Window::end_work(Pending& pending) {
  if (std::exchange(pending.is_work, false)) workload_.remove();
}

Routine Window::take_step(Step step, int position, Plea& plea) {
  Pending& pending = pending_[position];
  const Kinds kinds = step == Step::flush_local ? pending.local : pending.remote;
  end_work(pending);
  pending.local = 0;
  if (step != Step::flush_local) pending.remote = 0;
  const bool is_flush = step == Step::flush_local || step == Step::flush;
  if (is_flush && kinds == 0) return {};

  Peer* peer = roster_.members[position].peer;
  Need& need = needs_.of(step, kinds);
  plea.ask({peer, &need, Cause::one_sided});
  const bool no_ring =
      peer->skips > 0 || (need.ruled_out() && needs_.of(Step::access, kinds).ruled_out());
  return is_flush && no_ring && (kinds & kLarge) == 0 ? Routine{peer, kinds} : Routine{};
}

Routine Window::synchronize(Step step, int rank, Plea& plea) {
  const int position = roster_.find(rank);
  return position < 0 ? Routine{} : take_step(step, position, plea);
}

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

void Windows::add(MPI_Win handle, Flavor flavor, Roster&& roster) {
  remove(handle);
  with_strangers_ += roster.has_strangers ? 1 : 0;
  table_.try_emplace(handle, std::move(roster), needs_[static_cast<int>(flavor)], workload_);
  changed();
  // The thread may be in its longest nap, and ranks on other nodes cannot ring.
  if (with_strangers_ > 0) workload_.gate().offer_work();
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
