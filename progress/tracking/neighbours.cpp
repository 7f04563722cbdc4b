#include "progress/tracking/neighbours.hpp"

#include <memory>

#include "support/node.hpp"

namespace overlap::progress {

Neighbours::Neighbours(const NodeRegistry& registry, bool rings) {
  const int size = support::world_size();
  for (const auto& [info, bell] : registry.members()) {
    if (!rings || !info->rings || bell == &registry.own_bell() || info->rank >= size) continue;
    peers_.push_back({bell});
    world_ranks_.push_back(info->rank);
  }
  whole_job_ = std::ssize(peers_) + 1 == size;
  support::check_mpi(PMPI_Comm_group(MPI_COMM_WORLD, &world_), "MPI_Comm_group");
  const auto do_not_copy = [](MPI_Comm, int, void*, void*, void*, int* copied) -> int {
    *copied = 0;
    return MPI_SUCCESS;
  };
  const auto destroy = [](MPI_Comm comm, int, void* members, void* self) -> int {
    static_cast<Neighbours*>(self)->last_comm_.compare_exchange_strong(comm, MPI_COMM_NULL);
    delete static_cast<LocalMembers*>(members);
    return MPI_SUCCESS;
  };
  support::check_mpi(PMPI_Comm_create_keyval(do_not_copy, destroy, &key_, this),
                     "MPI_Comm_create_keyval");
}

void Neighbours::close() {
  PMPI_Group_free(&world_);
  PMPI_Comm_free_keyval(&key_);
}

// If MPI fails, all count as strangers, whom the timer serves.
LocalMembers Neighbours::of_group(MPI_Group& group_to_free) {
  if (group_to_free == MPI_GROUP_NULL) return unknown_;
  std::vector<int> ranks(peers_.size());
  int size = 0;
  LocalMembers local;
  const bool known =
      (ranks.empty() ||
       PMPI_Group_translate_ranks(world_, static_cast<int>(ranks.size()), world_ranks_.data(),
                                  group_to_free, ranks.data()) == MPI_SUCCESS) &&
      PMPI_Group_size(group_to_free, &size) == MPI_SUCCESS &&
      PMPI_Group_rank(group_to_free, &local.own_rank) == MPI_SUCCESS;
  PMPI_Group_free(&group_to_free);
  if (!known) return unknown_;

  for (std::size_t i = 0; i < ranks.size(); ++i) {
    if (ranks[i] != MPI_UNDEFINED) local.members.push_back({ranks[i], &peers_[i]});
  }
  std::ranges::sort(local.members, {}, &LocalMembers::Member::rank);
  local.has_strangers =
      std::ssize(local.members) + (local.own_rank == MPI_UNDEFINED ? 0 : 1) < size;
  return local;
}

LocalMembers Neighbours::of_window(MPI_Win window) {
  MPI_Group group = MPI_GROUP_NULL;
  return PMPI_Win_get_group(window, &group) == MPI_SUCCESS ? of_group(group) : unknown_;
}

LocalMembers& Neighbours::search(MPI_Comm comm) {
  LocalMembers* local = nullptr;
  int found = 0;
  // MPI itself reports a bad communicator, and only once.
  if (comm == MPI_COMM_NULL || PMPI_Comm_get_attr(comm, key_, &local, &found) != MPI_SUCCESS) {
    return unknown_;
  }
  if (found == 0) {
    int inter = 0;
    if (PMPI_Comm_test_inter(comm, &inter) != MPI_SUCCESS) return unknown_;
    MPI_Group group = MPI_GROUP_NULL;
    inter != 0 ? PMPI_Comm_remote_group(comm, &group) : PMPI_Comm_group(comm, &group);
    auto made = std::make_unique<LocalMembers>(of_group(group));
    if (PMPI_Comm_set_attr(comm, key_, made.get()) != MPI_SUCCESS) return unknown_;
    local = made.release();  // The communicator owns it now.
  }
  last_comm_ = comm;
  return *(last_ = local);
}

}  // namespace overlap::progress
