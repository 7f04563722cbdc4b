#include "progress/preload/doorbell/neighbours.hpp"

#include <memory>

#include "support/node.hpp"

namespace overlap::preload {

using support::check_mpi;

Neighbours::Neighbours(const progress::Roll& roll, bool rings) {
  const int size = support::world_size();
  for (const auto& [card, bell] : roll.members()) {
    if (!rings || !card->rings || bell == &roll.own_bell() || card->rank >= size) continue;
    peers_.push_back({bell});
    world_ranks_.push_back(card->rank);
  }
  check_mpi(PMPI_Comm_group(MPI_COMM_WORLD, &world_), "MPI_Comm_group");
  const auto do_not_copy = [](MPI_Comm, int, void*, void*, void*, int* copied) -> int {
    *copied = 0;
    return MPI_SUCCESS;
  };
  const auto destroy = [](MPI_Comm, int, void* roster, void*) -> int {
    delete static_cast<Roster*>(roster);
    return MPI_SUCCESS;
  };
  check_mpi(PMPI_Comm_create_keyval(do_not_copy, destroy, &roster_key_, nullptr),
            "MPI_Comm_create_keyval");
}

void Neighbours::close() {
  PMPI_Group_free(&world_);
  PMPI_Comm_free_keyval(&roster_key_);
}

// If MPI fails, all count as strangers, whom the timer serves.
Roster Neighbours::roster_of(MPI_Group& group_to_free) {
  if (group_to_free == MPI_GROUP_NULL) return {{}, true};
  std::vector<int> ranks(peers_.size());
  int size = 0;
  int own_rank = MPI_UNDEFINED;
  const bool known =
      (ranks.empty() ||
       PMPI_Group_translate_ranks(world_, static_cast<int>(ranks.size()), world_ranks_.data(),
                                  group_to_free, ranks.data()) == MPI_SUCCESS) &&
      PMPI_Group_size(group_to_free, &size) == MPI_SUCCESS &&
      PMPI_Group_rank(group_to_free, &own_rank) == MPI_SUCCESS;
  PMPI_Group_free(&group_to_free);
  if (!known) return {{}, true};

  Roster roster;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    if (ranks[i] != MPI_UNDEFINED) roster.members.push_back({ranks[i], &peers_[i]});
  }
  std::ranges::sort(roster.members, {}, &Roster::Member::rank);
  roster.has_strangers = std::ssize(roster.members) + (own_rank == MPI_UNDEFINED ? 0 : 1) < size;
  return roster;
}

Roster Neighbours::roster(MPI_Win window) {
  MPI_Group group = MPI_GROUP_NULL;
  if (PMPI_Win_get_group(window, &group) != MPI_SUCCESS) return {{}, true};
  return roster_of(group);
}

Peer* Neighbours::peer(MPI_Comm comm, int rank) {
  if (rank < 0 || peers_.empty() || comm == MPI_COMM_NULL) return nullptr;
  Roster* roster = nullptr;
  int found = 0;
  if (PMPI_Comm_get_attr(comm, roster_key_, &roster, &found) != MPI_SUCCESS) return nullptr;
  if (found == 0) {
    int inter = 0;
    if (PMPI_Comm_test_inter(comm, &inter) != MPI_SUCCESS) return nullptr;
    MPI_Group group = MPI_GROUP_NULL;
    inter != 0 ? PMPI_Comm_remote_group(comm, &group) : PMPI_Comm_group(comm, &group);
    auto made = std::make_unique<Roster>(roster_of(group));
    if (PMPI_Comm_set_attr(comm, roster_key_, made.get()) != MPI_SUCCESS) return nullptr;
    roster = made.release();  // The communicator owns it now.
  }
  const int position = roster->find(rank);
  return position < 0 ? nullptr : roster->members[position].peer;
}

}  // namespace overlap::preload
