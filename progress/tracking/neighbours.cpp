#include "progress/tracking/neighbours.hpp"

#include <algorithm>

#include "support/node.hpp"

namespace overlap::progress {
namespace {

// The group that messages go to, or MPI_COMM_WORLD's.
class MpiGroup {
 public:
  MpiGroup() { PMPI_Comm_group(MPI_COMM_WORLD, &group_); }
  // MPI itself reports a null handle, and only once.
  explicit MpiGroup(GroupId id) {
    // NOLINTBEGIN(google-readability-casting): a handle is an integer or a pointer.
    const auto window = (MPI_Win)id.handle;
    const auto comm = (MPI_Comm)id.handle;
    // NOLINTEND(google-readability-casting)
    if (int inter = 0; id.is_window) {
      if (window != MPI_WIN_NULL) PMPI_Win_get_group(window, &group_);
    } else if (comm != MPI_COMM_NULL && PMPI_Comm_test_inter(comm, &inter) == MPI_SUCCESS) {
      inter != 0 ? PMPI_Comm_remote_group(comm, &group_) : PMPI_Comm_group(comm, &group_);
    }
  }
  ~MpiGroup() {
    if (group_ != MPI_GROUP_NULL) PMPI_Group_free(&group_);
  }
  MpiGroup(const MpiGroup&) = delete;
  MpiGroup& operator=(const MpiGroup&) = delete;

  [[nodiscard]] int size() const {
    int size = 0;
    if (group_ != MPI_GROUP_NULL) PMPI_Group_size(group_, &size);
    return size;
  }
  [[nodiscard]] std::vector<int> ranks_of(const MpiGroup& other, std::vector<int> there) const {
    std::vector<int> here(there.size(), MPI_UNDEFINED);
    PMPI_Group_translate_ranks(other.group_, static_cast<int>(there.size()), there.data(), group_,
                               here.data());
    return here;
  }

 private:
  MPI_Group group_ = MPI_GROUP_NULL;
};

}  // namespace

Neighbours::Neighbours(const NodeRegistry& registry, bool rings) {
  const int size = support::world_size();
  std::vector<NodeRegistry::Member> others = registry.members();
  std::erase_if(others, [&](const NodeRegistry::Member& each) {
    return !rings || !each.info->rings || each.bell == &registry.own_bell() ||
           each.info->rank >= size;
  });
  // Ranks that take the others in turn should not all begin with the same.
  std::ranges::stable_partition(
      others, [own = support::world_rank()](const auto& each) { return each.info->rank > own; });
  peers_ = std::vector<Peer>(others.size());
  for (std::size_t i = 0; i < others.size(); ++i) {
    peers_[i].bell = others[i].bell;
    peers_[i].rank = others[i].info->rank;
  }
  whole_job_ = std::ssize(peers_) + 1 == size;
}

Peer* Neighbours::Group::find(int rank) const {
  const auto found = std::ranges::lower_bound(members, rank, {}, &std::pair<int, Peer*>::first);
  return found != members.end() && found->first == rank ? found->second : nullptr;
}

Neighbours::Group Neighbours::ask_mpi(GroupId id) {
  Group made{id, {}};
  const MpiGroup its{id};
  if (its.size() == 0) return made;
  std::vector<int> ranks(peers_.size() + 1, support::world_rank());
  std::ranges::transform(peers_, ranks.begin(), &Peer::rank);
  ranks = its.ranks_of(MpiGroup{}, ranks);
  for (std::size_t i = 0; i < peers_.size(); ++i) {
    if (ranks[i] != MPI_UNDEFINED) made.members.emplace_back(ranks[i], &peers_[i]);
  }
  std::ranges::sort(made.members);
  made.own_rank = ranks.back();
  made.has_strangers = std::ssize(ranks) - std::ranges::count(ranks, MPI_UNDEFINED) < its.size();
  return made;
}

const Neighbours::Group& Neighbours::group(GroupId id, std::unique_lock<std::mutex>& lock) {
  if (!groups_.contains(id.key())) {
    lock.unlock();
    Group made = ask_mpi(id);
    lock.lock();
    groups_.try_emplace(id.key(), std::move(made));
  }
  if (!knows(id)) recent_[slot_of(id)].store(id.key(), kRelaxed);
  return groups_.at(id.key());
}

void Neighbours::learn(GroupId id) {
  std::unique_lock lock{mutex_};
  group(id, lock);
}

bool Neighbours::may_be_elsewhere(GroupId id, int rank) {
  std::unique_lock lock{mutex_};
  const Group& its = group(id, lock);
  return its.has_strangers && its.find(rank) == nullptr && rank != its.own_rank;
}

void Neighbours::forget(GroupId id) {
  const std::lock_guard lock{mutex_};
  if (groups_.erase(id.key()) != 0) recent_[slot_of(id)].store(0, kRelaxed);
}

std::span<Peer*> Neighbours::named_by(const Caller& caller,
                                      std::span<Peer*, Caller::kAddresses> room) {
  const std::unique_lock lock{mutex_, std::try_to_lock};
  std::size_t count = 0;
  for (std::size_t age = 0; lock && age < room.size(); ++age) {
    const Addressee address = caller.addressed_before(age);
    const auto its = groups_.find(address.group);
    if (its == groups_.end() || its->second.members.empty()) continue;
    // A wildcard names the group's members in turn.
    const auto& members = its->second.members;
    Peer* const peer = address.rank == MPI_ANY_SOURCE ? members[turn_++ % members.size()].second
                                                      : its->second.find(address.rank);
    if (peer != nullptr && std::ranges::count(room.first(count), peer) == 0) room[count++] = peer;
  }
  return room.first(count);
}

int Neighbours::stranger_at(Addressee address) {
  std::unique_lock lock{mutex_};
  const auto found = groups_.find(address.group);
  if (found == groups_.end() || !found->second.id.is_window || address.rank < 0 ||
      address.rank == found->second.own_rank || found->second.find(address.rank) != nullptr) {
    return -1;
  }
  const GroupId id = found->second.id;
  lock.unlock();
  const MpiGroup its{id};
  return address.rank < its.size() ? std::max(MpiGroup{}.ranks_of(its, {address.rank})[0], -1) : -1;
}

}  // namespace overlap::progress
