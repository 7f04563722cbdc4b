// The few operations that the thread must know of: those worth moving although no rank of this node
// rings for them, and those that run the program's own code. A job on one node has only the second
// kind. Any thread may call it; it never looks into a handle, and needs no MPI.
#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "progress/thread/sleeper.hpp"

namespace overlap::progress {

struct Operation {
  Demand::Bits demand = 0;
  bool persistent = false;
  // Its MPI_Op is the program's, and runs on whichever thread polls, so ours stays out.
  bool runs_user_code = false;
};

class Tracker {
 public:
  using Handle = std::uintptr_t;
  // Orders additions. MPI may hand a freed handle to a second thread before the first has reported
  // the completion, which must then leave the new request alone.
  using Serial = std::uint64_t;

  // What the wrappers read on every call. They are hints, or are ordered by the program's own
  // passing of a request from one thread to another.
  struct Flags {
    std::atomic<bool> any_request, any_active;
    std::atomic<bool> node_is_far, any_rank_is_far;
  };
  static inline constinit Flags flags{};

  Tracker(Sleeper& sleeper, bool job_has_other_nodes) : sleeper_{sleeper} {
    flags.any_rank_is_far = job_has_other_nodes;
  }

  [[nodiscard]] Serial serial() const { return serial_.load(); }
  void add(Handle request, const Operation& operation);
  // Open MPI replaces the handle of a buffered send that is started again while it is in flight.
  void start(Handle before, Handle after);
  void complete(Handle request, Serial before);
  // It may still be in flight, with nothing to show when it ends.
  void forget(Handle request);

  void add_window(Handle window, bool has_strangers);
  void remove_window(Handle window);
  // For work that the wrappers cannot see.
  void assume(Demand::Bits demand, bool in_flight);
  // Traffic inside the node is worth moving too, if it goes through sockets or the thread spins.
  enum Why { kOnSockets = 1, kHasFreeCpu = 2 };
  void count_node_as_far(Why why, bool holds);

 private:
  struct Entry {
    Operation operation;
    Serial serial;
    bool active = false;
  };
  void set_active(Entry& entry, bool active);
  Demand::Bits erase(Handle request);  // Returns its demand.
  void publish(bool posted = false);

  Sleeper& sleeper_;
  std::mutex mutex_;
  std::atomic<Serial> serial_{0};
  std::unordered_map<Handle, Entry> requests_;
  std::map<Handle, bool> windows_;
  std::array<int, Demand::kAnswers> active_by_demand_{};
  int active_ = 0, far_windows_ = 0, why_far_ = 0;
  Demand::Bits assumed_ = 0;
  bool assumed_in_flight_ = false;
};

}  // namespace overlap::progress
