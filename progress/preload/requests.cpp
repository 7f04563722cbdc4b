#include "progress/preload/requests.hpp"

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
  set_active(entry, false);
  entry = {operation, ++serial_};
  set_active(entry, !operation.persistent);
}

void Requests::start(MPI_Request request) {
  const auto found = table_.find(request);
  if (found != table_.end()) set_active(found->second, true);
}

void Requests::complete(MPI_Request request, Serial before) {
  const auto found = table_.find(request);
  if (found == table_.end() || found->second.serial > before) return;
  set_active(found->second, false);
  if (!found->second.operation.persistent) table_.erase(found);
}

void Requests::forget(MPI_Request request) {
  const auto found = table_.find(request);
  if (found == table_.end()) return;
  set_active(found->second, false);
  table_.erase(found);
}

void Requests::rename(MPI_Request from, MPI_Request to) {
  auto node = table_.extract(from);
  if (node.empty()) return;
  forget(to);
  node.key() = to;
  table_.insert(std::move(node));
}

void Requests::ask(std::span<const MPI_Request> requests, Plea& plea) {
  const Peer* previous = nullptr;
  for (const MPI_Request& request : requests) {
    const auto found = table_.find(request);
    if (found == table_.end() || !found->second.active) continue;
    const Dependence& on = found->second.operation.on;
    if (std::exchange(previous, on.peer) != on.peer) plea.ask(on);
  }
}

void Requests::nudge_targets() {
  if (one_sided_ == 0) return;
  const Peer* previous = nullptr;
  for (const auto& [request, entry] : table_) {
    const Dependence& on = entry.operation.on;
    if (!entry.active || !has_target(entry.operation) || !on.need->expected()) continue;
    if (std::exchange(previous, on.peer) != on.peer) on.peer->nudge();
  }
}

void Requests::set_active(Entry& entry, bool active) {
  if (std::exchange(entry.active, active) == active) return;
  const int change = active ? 1 : -1;
  active_ += change;
  if (entry.operation.persistent) persistent_ += change;
  if (has_target(entry.operation)) one_sided_ += change;
  active ? workload_.add() : workload_.remove();

  progress::Gate& gate = workload_.gate();
  // No wait here: the caller has a lock that the thread may want, and has waited already.
  if (entry.operation.runs_user_code) active ? gate.hold({}) : gate.release();
  if (active && entry.operation.urgent) gate.offer_work();
}

}  // namespace overlap::preload
