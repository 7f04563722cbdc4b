// The ranks of this node: their bells, and where they are in any group.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <span>
#include <vector>

#include "progress/node/registry.hpp"
#include "progress/wake/doorbell.hpp"

namespace overlap::progress {

// The members of one group whose bells this rank can ring, in rank order.
struct LocalMembers {
  struct Member {
    int rank;
    Peer* peer;
    bool accessed = false;  // For a window: it has operations that no flush has completed.
  };
  std::vector<Member> members;
  bool has_strangers = false;  // Members that can neither ring this rank nor be rung.
  int own_rank = MPI_UNDEFINED;

  [[nodiscard]] Member* find(int rank) {
    const auto found = std::ranges::lower_bound(members, rank, {}, &Member::rank);
    return found != members.end() && found->rank == rank ? &*found : nullptr;
  }
};

class Neighbours {
 public:
  // The registry's members that take part in the doorbell, if this rank does.
  Neighbours(const NodeRegistry& registry, bool rings);
  Neighbours(const Neighbours&) = delete;
  Neighbours& operator=(const Neighbours&) = delete;

  [[nodiscard]] std::span<Peer> all() { return peers_; }
  // Whether they are all of the job's other ranks.
  [[nodiscard]] bool are_whole_job() const { return whole_job_; }
  LocalMembers of_window(MPI_Win window);
  // The group that `comm`'s messages go to. It lasts as long as `comm`.
  LocalMembers& of_comm(MPI_Comm comm) {
    return comm == last_comm_.load() && comm != MPI_COMM_NULL ? *last_ : search(comm);
  }

  [[nodiscard]] int key() const { return key_; }  // Of its attribute on communicators.
  // Frees the MPI handles.
  void close();

 private:
  LocalMembers& search(MPI_Comm comm);
  LocalMembers of_group(MPI_Group& group_to_free);

  std::vector<Peer> peers_;
  std::vector<int> world_ranks_;  // Theirs.
  bool whole_job_;
  MPI_Group world_ = MPI_GROUP_NULL;
  int key_ = MPI_KEYVAL_INVALID;
  LocalMembers unknown_{{}, true};
  // Reset by whichever thread destroys a communicator, whose handle MPI may then use again.
  std::atomic<MPI_Comm> last_comm_{};
  LocalMembers* last_ = &unknown_;
};

}  // namespace overlap::progress
