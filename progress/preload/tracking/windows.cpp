#include "progress/preload/tracking/windows.hpp"

#include <utility>

namespace overlap::preload {

Window::Window(Roster roster, Predictors& predictors, Workload& workload)
    : roster_{std::move(roster)},
      pending_(roster_.members.size()),
      predictors_{predictors},
      workload_{workload} {}

Dependence Window::access(int rank, Kinds kinds, bool has_request, Waiter& waiter) {
  const int position = roster_.find(rank);
  if (position < 0) {
    // Events announce the answer to a small operation.
    if (has_strangers() && (kinds & kLarge) != 0) workload_.post();
    return {};
  }
  Peer* peer = roster_.members[position].peer;
  waiter.ask({peer, &predictors_.of(Step::access, kinds), Cause::one_sided});
  Pending& pending = pending_[position];
  pending.remote |= kinds;
  if (!has_request) pending.local |= kinds;
  // A target that stays inside MPI answers a small operation at once.
  const bool prompt = peer->for_windows.skips > 0 && (kinds & kLarge) == 0;
  if (!has_request && !pending.is_work && !prompt && worth_polling(kinds)) {
    pending.is_work = true;
    workload_.add();
    // A small operation is usually flushed at once, before the thread could wake.
    if ((kinds & kLarge) != 0) workload_.post();
  }
  return {peer, &predictors_.of(Step::flush_local, kinds), Cause::one_sided};
}

// A program uses one kind of completion or another; a kind that it never uses stays expected.
bool Window::worth_polling(Kinds kinds) {
  return predictors_.of(Step::flush, kinds).expected() &&
         predictors_.of(Step::unlock, kinds).expected() &&
         ((kinds & kPut) != 0 || predictors_.of(Step::flush_local, kinds).expected());
}

void Window::end_work(Pending& pending) {
  if (std::exchange(pending.is_work, false)) workload_.remove();
}

void Window::take_step(Step step, int position, Waiter& waiter) {
  Pending& pending = pending_[position];
  const Kinds kinds = step == Step::flush_local ? pending.local : pending.remote;
  end_work(pending);
  pending.local = 0;
  if (step != Step::flush_local) pending.remote = 0;
  const bool is_flush = step == Step::flush_local || step == Step::flush;
  if (is_flush && kinds == 0) return;
  waiter.ask({roster_.members[position].peer, &predictors_.of(step, kinds), Cause::one_sided});
}

void Window::synchronize(Step step, int rank, Waiter& waiter) {
  if (const int position = roster_.find(rank); position >= 0) take_step(step, position, waiter);
}

void Window::synchronize_all(Step step, Waiter& waiter) {
  for (int position = 0; position < std::ssize(pending_); ++position) {
    take_step(step, position, waiter);
  }
}

void Window::settle_all() {
  for (Pending& pending : pending_) {
    end_work(pending);
    pending = {};
  }
}

void Window::ring_targets() {
  for (std::size_t position = 0; position < pending_.size(); ++position) {
    if (pending_[position].is_work) roster_.members[position].peer->ring_early();
  }
}

void Windows::add(MPI_Win handle, Flavor flavor, Roster&& roster) {
  remove(handle);
  with_strangers_ += roster.has_strangers ? 1 : 0;
  table_.try_emplace(handle, std::move(roster), predictors_[static_cast<int>(flavor)], workload_);
  changed();
  workload_.post();  // The thread may be in its longest nap.
}

void Windows::remove(MPI_Win handle) {
  const auto found = table_.find(handle);
  if (found == table_.end()) return;
  with_strangers_ -= found->second.has_strangers() ? 1 : 0;
  table_.erase(found);
  changed();
}

void Windows::ring_targets() {
  for (auto& [handle, window] : table_) window.ring_targets();
}

Window* Windows::search(MPI_Win handle) {
  const auto found = table_.find(handle);
  last_handle_ = handle;
  last_ = found == table_.end() ? nullptr : &found->second;
  return last_;
}

void Windows::changed() {
  using progress::Demand;
  Bell& bell = workload_.gate().bell();
  table_.empty() ? bell.lower(Demand::kWindow) : bell.raise(Demand::kWindow);
  with_strangers_ == 0 ? bell.lower(Demand::kRemoteWindow) : bell.raise(Demand::kRemoteWindow);
  last_handle_ = {};
  last_ = nullptr;
}

}  // namespace overlap::preload
