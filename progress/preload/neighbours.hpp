// The ranks of this node: their bells, and where they are in any group.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <vector>

#include "progress/preload/plea.hpp"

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
  // Collective over MPI_COMM_WORLD, unless `alone`.
  explicit Neighbours(bool alone);
  Neighbours(const Neighbours&) = delete;
  Neighbours& operator=(const Neighbours&) = delete;

  // Valid for the life of the process.
  [[nodiscard]] Bell& own_bell() { return *own_bell_; }

  Roster roster(MPI_Win window);
  // Null if `rank` is this rank, on another node, or no rank.
  Peer* peer(MPI_Comm comm, int rank);

  // Frees the MPI handles.
  void close();

 private:
  void share_bells();
  Roster roster_of(MPI_Group& group_to_free);

  Bell private_bell_{};
  Bell* own_bell_ = &private_bell_;
  std::vector<Peer> peers_;  // By rank in `group_`; this rank's has no bell.
  MPI_Group group_ = MPI_GROUP_NULL;
  int roster_key_ = MPI_KEYVAL_INVALID;
};

}  // namespace overlap::preload
