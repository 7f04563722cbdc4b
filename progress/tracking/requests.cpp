#include "progress/tracking/requests.hpp"

#include <utility>

namespace overlap::progress {

std::size_t Requests::home_of(Handle request) const {
  return (request * 0x9e3779b97f4a7c15 >> 32) & (table_.size() - 1);
}

Requests::Entry& Requests::place_of(Handle request) {
  std::size_t at = home_of(request);
  while (table_[at].handle != 0 && table_[at].handle != request)
    at = (at + 1) & (table_.size() - 1);
  return table_[at];
}

void Requests::insert(const Entry& entry) {
  if (2 * ++used_ > table_.size()) {
    for (const Entry& old : std::exchange(table_, std::vector<Entry>(2 * table_.size()))) {
      if (old.handle != 0) place_of(old.handle) = old;
    }
  }
  place_of(entry.handle) = entry;
}

// Those that had to pass this place move up.
void Requests::erase(Entry& entry) {
  set_state(entry, State::inactive);
  --used_;
  const std::size_t mask = table_.size() - 1;
  auto gap = static_cast<std::size_t>(&entry - table_.data());
  for (std::size_t at = (gap + 1) & mask; table_[at].handle != 0; at = (at + 1) & mask) {
    if (((at - home_of(table_[at].handle)) & mask) < ((at - gap) & mask)) continue;
    table_[std::exchange(gap, at)] = table_[at];
  }
  table_[gap].handle = 0;
}

void Requests::add(Handle request, const Operation& operation) {
  // The handle may be here already: both MPIs have one for all requests that finish at once.
  forget(request);
  Entry entry{request, ++serial_, operation};
  if (!operation.persistent) set_state(entry, State::unfinished);
  insert(entry);
}

void Requests::start(Handle request) {
  if (Entry& entry = place_of(request); entry.handle != 0) set_state(entry, State::unfinished);
}

void Requests::complete(Handle request, Serial before) {
  Entry& entry = place_of(request);
  if (entry.handle == 0 || entry.serial > before) return;
  entry.operation.persistent ? set_state(entry, State::inactive) : erase(entry);
}

bool Requests::forget(Handle request) {
  Entry& entry = place_of(request);
  if (entry.handle == 0) return false;
  const bool in_flight = entry.state == State::unfinished;
  erase(entry);
  return in_flight;
}

void Requests::rename(Handle from, Handle to) {
  const Entry entry = place_of(from);
  if (entry.handle == 0) return;
  forget(from);
  add(to, entry.operation);
  if (entry.state != State::inactive) start(to);
}

void Requests::set_state(Entry& entry, State state) {
  const State before = std::exchange(entry.state, state);
  const int active = int{state != State::inactive} - int{before != State::inactive};
  const int unfinished = int{state == State::unfinished} - int{before == State::unfinished};
  const Operation& operation = entry.operation;
  counts_.active += active;
  counts_.unfinished += unfinished;
  if (operation.runs_user_code) counts_.user_code += active;
  if (operation.remote) counts_.remote += unfinished;
  if (operation.any_peer) counts_.any_peer += unfinished;
  if (operation.peer != nullptr) {
    operation.peer->requests[static_cast<int>(operation.need)] += unfinished;
  }
}

}  // namespace overlap::progress
