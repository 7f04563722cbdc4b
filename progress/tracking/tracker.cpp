#include "progress/tracking/tracker.hpp"

#include <utility>

#include "progress/thread/veto.hpp"

namespace overlap::progress {

void Tracker::add(Handle request, const Operation& operation) {
  const std::lock_guard lock{mutex_};
  // The handle may be here already: both MPIs have one for all requests that finish at once.
  erase(request);
  Entry& entry = requests_[request] = {operation, ++serial_};
  set_active(entry, !operation.persistent);
  publish(entry.active && operation.demand != 0);
}

void Tracker::start(Handle before, Handle after) {
  const std::lock_guard lock{mutex_};
  auto node = requests_.extract(before);
  if (!node) return;
  node.key() = after;
  Entry& entry = requests_.insert(std::move(node)).position->second;
  set_active(entry, true);
  publish(entry.operation.demand != 0);
}

void Tracker::complete(Handle request, Serial before) {
  const std::lock_guard lock{mutex_};
  const auto found = requests_.find(request);
  if (found == requests_.end() || found->second.serial > before) return;
  set_active(found->second, false);
  if (!found->second.operation.persistent) requests_.erase(found);
  publish();
}

void Tracker::forget(Handle request) {
  const std::lock_guard lock{mutex_};
  const int active = active_;
  if ((erase(request) & Demand::kMessages) != 0 && active_ < active) sleeper_.note_loose();
  publish();
}

Demand::Bits Tracker::erase(Handle request) {
  auto node = requests_.extract(request);
  return node ? (set_active(node.mapped(), false), node.mapped().operation.demand) : 0;
}

void Tracker::set_active(Entry& entry, bool active) {
  const int change = int{active} - int{std::exchange(entry.active, active)};
  active_ += change;
  active_by_demand_[entry.operation.demand] += change;
  if (!entry.operation.runs_user_code || change == 0) return;
  active ? instance<Veto>().pause("a reduction with the program's own MPI_Op is in flight")
         : instance<Veto>().resume();
}

void Tracker::add_window(Handle window, bool has_strangers) {
  const std::lock_guard lock{mutex_};
  if (windows_.emplace(window, has_strangers).second) far_windows_ += int{has_strangers};
  publish();
}

void Tracker::remove_window(Handle window) {
  const std::lock_guard lock{mutex_};
  if (const auto node = windows_.extract(window)) far_windows_ -= int{node.mapped()};
  publish();
}

void Tracker::assume(Demand::Bits demand, bool in_flight) {
  const std::lock_guard lock{mutex_};
  assumed_ = demand;
  assumed_in_flight_ = in_flight;
  publish();
}

void Tracker::count_node_as_far(Why why, bool holds) {
  const std::lock_guard lock{mutex_};
  why_far_ = holds ? why_far_ | why : why_far_ & ~why;
  flags.node_is_far = why_far_ != 0;
  if (holds) flags.any_rank_is_far = true;
  publish();
}

void Tracker::publish(bool posted) {
  const bool answers = far_windows_ > 0 || (flags.node_is_far && !windows_.empty());
  Demand::Bits demand = assumed_ | (answers ? Demand::kAnswers : 0);
  for (Demand::Bits each = 0; each < active_by_demand_.size(); ++each) {
    if (active_by_demand_[each] > 0) demand |= each;
  }
  sleeper_.set_demand(demand, assumed_in_flight_ || !windows_.empty(), posted);
  flags.any_request.store(!requests_.empty(), kRelaxed);
  flags.any_active.store(active_ > 0, kRelaxed);
}

}  // namespace overlap::progress
