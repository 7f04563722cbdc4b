// All that the wrappers know about this rank's communication. Made at MPI_Init and never destroyed.
#pragma once

#include <mutex>
#include <unordered_map>

#include "progress/report/waits.hpp"
#include "progress/thread/rank_state.hpp"
#include "progress/thread/sleeper.hpp"
#include "progress/tracking/destructors.hpp"
#include "progress/tracking/neighbours.hpp"
#include "progress/tracking/requests.hpp"

namespace overlap::progress {

// Locks only where several of the program's threads may be inside MPI. The gate keeps ours apart.
class OptionalMutex {
 public:
  explicit OptionalMutex(bool needed) : needed_{needed} {}
  void lock() {
    if (needed_) mutex_.lock();
  }
  bool try_lock() { return !needed_ || mutex_.try_lock(); }
  void unlock() {
    if (needed_) mutex_.unlock();
  }

 private:
  const bool needed_;
  std::mutex mutex_;
};

// From here up, Open MPI's shared memory, the first to do so, waits for the receiver.
inline constexpr MPI_Count kLargeBytes = 4096;

// The ranks of this node that a call may wait for.
struct Awaited {
  std::array<Peer*, 2> peers{};
  Need need = Need::message;
  bool any_peer = false;
  bool requests = false;           // Those that the active requests need.
  LocalMembers* window = nullptr;  // Those that it has accessed.
};

template <class T>
Requests::Handle handle_of(T request) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<Requests::Handle>(request);
  } else {
    return static_cast<std::make_unsigned_t<T>>(request);
  }
}

class Tracker {
 public:
  Tracker(Gate::Entry entry, const NodeRegistry& registry, bool rings);

  // All of these need `mutex`.

  Operation message(Need need, int rank, MPI_Comm comm);
  // For a collective, or whatever else names no rank.
  [[nodiscard]] Operation with_anyone() const {
    return {.any_peer = true, .remote = !neighbours.are_whole_job()};
  }
  // Null for a window that was made inside another MPI call, or is no window.
  LocalMembers* window(MPI_Win handle) { return handle == last_handle_ ? last_ : search(handle); }
  void add_window(MPI_Win handle);
  void remove_window(MPI_Win handle);
  // Work whose end nothing shows, as of a buffered or freed send, counts for good.
  void add_untracked(const Operation& operation) {
    untracked_ |= Demand::kRequests | (operation.remote ? Demand::kRemote : 0);
    publish();
  }
  // For work that the wrappers cannot see.
  void assume_work(Demand::Bits assumed) {
    assumed_ = assumed;
    publish();
  }
  // Tells the thread, after any change to `requests`.
  void publish();
  // Calls visit(peer, need) for each.
  void for_each_peer(const Awaited& awaited, auto visit);

  // For the thread: stops it from waking for requests that only wait for the program's MPI_Wait.
  void drop_complete_requests(bool self_has_handler);

  [[nodiscard]] bool is_predefined(MPI_Op op) const;

  Neighbours neighbours;
  Gate gate;
  Sleeper sleeper{gate};
  RankState rank_state;
  Destructors destructors{gate, sleeper};
  std::atomic<Duration> wakeup_cost{Policy{{}, {}}.cost()};  // Written by the thread; a hint.
  OptionalMutex mutex;
  Requests requests;
  Waits waits;
  // Then a blocked rank cannot ring again, so the timer must make up for a ring that came too soon.
  bool turns_are_hidden = false;
  // A descriptor that the MPI polls has been ready. Set from inside any call; a hint.
  std::atomic<bool> uses_network{false};
  // Error handlers that have not returned. Their calls may have freed requests unseen.
  std::atomic<int> unfinished_handlers{0};

 private:
  LocalMembers* search(MPI_Win handle);
  void windows_changed();

  std::unordered_map<MPI_Win, LocalMembers> windows_;
  MPI_Win last_handle_{};
  LocalMembers* last_ = nullptr;
  Demand::Bits for_windows_ = 0, untracked_ = 0, assumed_ = 0;
  bool held_for_user_code_ = false;
};

void Tracker::for_each_peer(const Awaited& awaited, auto visit) {
  for (Peer* peer : awaited.peers) {
    if (peer != nullptr) visit(*peer, awaited.need);
  }
  if (awaited.window != nullptr) {
    for (const LocalMembers::Member& member : awaited.window->members) {
      if (member.accessed) visit(*member.peer, Need::one_sided);
    }
  }
  if (!awaited.requests && !awaited.any_peer) return;
  const bool any_peer = awaited.any_peer || requests.counts().any_peer > 0;
  for (Peer& peer : neighbours.all()) {
    const auto needs = [&](Need need) { return peer.requests[static_cast<int>(need)] > 0; };
    if (needs(Need::one_sided)) {
      visit(peer, Need::one_sided);
    } else if (needs(Need::synchronous)) {
      visit(peer, Need::synchronous);
    } else if (needs(Need::message) || any_peer) {
      visit(peer, Need::message);
    }
  }
}

}  // namespace overlap::progress
