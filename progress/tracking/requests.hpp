// The program's requests that the thread could move on. Small messages are not among them: MPI
// sends those at once, and receives them in no time. It never looks into a handle, and needs no
// MPI.
#pragma once

#include <cstdint>
#include <vector>

#include "progress/wake/doorbell.hpp"

namespace overlap::progress {

struct Operation {
  Peer* peer = nullptr;  // The rank of this node that it needs, if that is known.
  Need need = Need::message;
  bool any_peer = false;  // It may need any of them.
  bool remote = false;    // It may need a rank that cannot ring.
  bool persistent = false;
  // Its MPI_Op is the program's, and runs on whichever thread polls, so ours stays out.
  bool runs_user_code = false;
  // Asking MPI whether it is complete would finish it a second time, as it does a file access.
  bool may_be_asked = true;
};

class Requests {
 public:
  using Handle = std::uintptr_t;  // Never zero.
  // Orders additions. MPI may hand a freed handle to a second thread before the first has reported
  // the completion, which must then leave the new request alone.
  using Serial = std::uint64_t;

  // Of the active requests. The first three leave out those that are known to be complete.
  struct Counts {
    int unfinished = 0, remote = 0, any_peer = 0;
    int active = 0, user_code = 0;
  };

  [[nodiscard]] const Counts& counts() const { return counts_; }
  [[nodiscard]] bool empty() const { return used_ == 0; }
  [[nodiscard]] Serial serial() const { return serial_; }

  void add(Handle request, const Operation& operation);
  void start(Handle request);
  void complete(Handle request, Serial before);
  // Returns whether it may still be in flight.
  bool forget(Handle request);
  void rename(Handle from, Handle to);
  // Asks is_complete(handle) about the unfinished ones, until it says no.
  void drop_complete(auto is_complete) {
    for (Entry& entry : table_) {
      if (entry.handle == 0 || entry.state != State::unfinished) continue;
      if (!entry.operation.may_be_asked || !is_complete(entry.handle)) return;
      set_state(entry, State::complete);
    }
  }

 private:
  enum class State : std::uint8_t { inactive, unfinished, complete };
  struct Entry {
    Handle handle = 0;
    Serial serial = 0;
    Operation operation;
    State state = State::inactive;
  };

  // Open addressing, since a node for each request would cost a small collective a tenth.
  [[nodiscard]] std::size_t home_of(Handle request) const;
  Entry& place_of(Handle request);
  void insert(const Entry& entry);
  void erase(Entry& entry);
  void set_state(Entry& entry, State state);

  std::vector<Entry> table_{16};  // A power of two, at most half used.
  std::size_t used_ = 0;
  Serial serial_ = 0;
  Counts counts_;
};

}  // namespace overlap::progress
