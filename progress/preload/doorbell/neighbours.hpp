// The ranks of this node: their bells, and where they are in any group.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <span>
#include <vector>

#include "progress/job/roll.hpp"
#include "progress/preload/doorbell/waiter.hpp"

namespace overlap::preload {

// The members of one group whose bells this rank can ring, in rank order.
struct Roster {
  struct Member {
    int rank;
    Peer* peer;
  };
  std::vector<Member> members;
  bool has_strangers = false;  // Members that can neither ring this rank nor be rung.

  // The position of `rank` in `members`, or -1.
  [[nodiscard]] int find(int rank) const {
    const auto found = std::ranges::lower_bound(members, rank, {}, &Member::rank);
    return found != members.end() && found->rank == rank ? int(found - members.begin()) : -1;
  }
};

class Neighbours {
 public:
  // The members of the roll that take part in the doorbell, if this rank does.
  Neighbours(const progress::Roll& roll, bool rings);
  Neighbours(const Neighbours&) = delete;
  Neighbours& operator=(const Neighbours&) = delete;

  [[nodiscard]] std::span<Peer> all() { return peers_; }
  Roster roster(MPI_Win window);
  // Null if `rank` is this rank, on another node, or no rank.
  Peer* peer(MPI_Comm comm, int rank);

  // Frees the MPI handles.
  void close();

 private:
  Roster roster_of(MPI_Group& group_to_free);

  std::vector<Peer> peers_;
  std::vector<int> world_ranks_;  // Theirs.
  MPI_Group world_ = MPI_GROUP_NULL;
  int roster_key_ = MPI_KEYVAL_INVALID;
};

}  // namespace overlap::preload
