#include "progress/preload/tracking/requests.hpp"

#include <utility>

namespace overlap::preload {
namespace {

bool has_target(const Operation& operation) {
  return operation.on.peer != nullptr && operation.on.cause == Cause::one_sided;
}

}  // namespace

void Requests::add(MPI_Request request, const Operation& operation) {
  // The handle may be here already: both MPIs have one for all requests that finish at once.
  Entry& entry = table_[request];
  set_active(request, entry, false);
  entry = {operation, ++serial_};
  set_active(request, entry, !operation.persistent);
}

void Requests::start(MPI_Request request) {
  const auto found = table_.find(request);
  if (found != table_.end()) set_active(request, found->second, true);
}

void Requests::complete(MPI_Request request, Serial before) {
  const auto found = table_.find(request);
  if (found == table_.end() || found->second.serial > before) return;
  set_active(request, found->second, false);
  if (!found->second.operation.persistent) table_.erase(found);
}

bool Requests::forget(MPI_Request request) {
  const auto found = table_.find(request);
  if (found == table_.end()) return false;
  const bool was_active = found->second.active;
  set_active(request, found->second, false);
  table_.erase(found);
  return was_active;
}

void Requests::rename(MPI_Request from, MPI_Request to) {
  auto node = table_.extract(from);
  if (node.empty()) return;
  forget(to);
  node.key() = to;
  table_.insert(std::move(node));
}

void Requests::ring_targets() {
  if (one_sided_ == 0) return;
  const Peer* previous = nullptr;
  for (const auto& [request, entry] : table_) {
    const Dependence& on = entry.operation.on;
    if (!entry.active || !has_target(entry.operation) || !on.predictor->expected()) continue;
    if (std::exchange(previous, on.peer) != on.peer) on.peer->ring_early();
  }
}

void Requests::set_active(MPI_Request request, Entry& entry, bool active) {
  if (std::exchange(entry.active, active) == active) return;
  const int change = active ? 1 : -1;
  active_ += change;
  if (entry.operation.persistent) persistent_ += change;
  if (has_target(entry.operation)) one_sided_ += change;
  active ? workload_.add() : workload_.remove();

  progress::Gate& gate = workload_.gate();
  if (entry.operation.has_rounds) {
    in_rounds_ += change;
    in_rounds_ > 0 ? gate.bell().raise(progress::Demand::kRounds)
                   : gate.bell().lower(progress::Demand::kRounds);
  }
  // No wait here: the caller has a lock that the thread may want, and has waited already.
  if (entry.operation.runs_user_code) active ? gate.hold({}) : gate.release();
  if (active && entry.operation.urgent) workload_.post();
  if (MPI_File file = entry.operation.file)
    active ? files_.add(request, file) : files_.remove(request);
}

}  // namespace overlap::preload
