// The other ranks of this node, and where they are in the communicators and windows that the
// program has used. It sets no attribute on those, so the program cannot tell.
#pragma once

#include <mpi.h>

#include <deque>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "progress/node/doorbell.hpp"
#include "progress/node/registry.hpp"

namespace overlap::progress {

// An MPI handle is an integer or a pointer.
template <class T>
std::uintptr_t handle_of(T object) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<std::uintptr_t>(object);
  } else {
    return static_cast<std::make_unsigned_t<T>>(object);
  }
}

// A communicator or a window. They are the same type on some MPIs.
struct GroupId {
  [[nodiscard]] std::uint32_t key() const { return static_cast<std::uint32_t>(handle); }

  std::uintptr_t handle;
  bool is_window;
};

// Any thread may call these.
class Neighbours {
 public:
  // The registry's members that take part in the doorbell, if this rank does.
  Neighbours(const NodeRegistry& registry, bool rings);

  [[nodiscard]] std::span<Peer> all() { return peers_; }
  // Whether they are all of the job's other ranks.
  [[nodiscard]] bool are_whole_job() const { return whole_job_; }

  // Without a lock, and so sometimes false for one that has been learnt.
  [[gnu::always_inline]] static bool knows(GroupId id) {
    return recent_[slot_of(id)].load(kRelaxed) == id.key();
  }
  // These two ask MPI about a group that is new. `rank` may be MPI_ANY_SOURCE.
  void learn(GroupId id);
  bool may_be_elsewhere(GroupId id, int rank);
  void forget(GroupId id);

  // Those that the thread's latest calls have named, latest first. It calls no MPI, and gives none
  // rather than wait for another thread.
  std::span<Peer*> named_by(const Caller& caller, std::span<Peer*, Caller::kAddresses> room);
  // The rank in MPI_COMM_WORLD of a window's member on another node; else -1.
  int stranger_at(Addressee address);

 private:
  struct Group {
    GroupId id;
    std::vector<std::pair<int, Peer*>> members;  // By rank.
    int own_rank = MPI_UNDEFINED;
    bool has_strangers = true;

    [[nodiscard]] Peer* find(int rank) const;
  };

  [[gnu::always_inline]] static std::size_t slot_of(GroupId id) {
    return id.key() * 0x9e3779b1U >> 24;
  }
  const Group& group(GroupId id, std::unique_lock<std::mutex>& lock);
  Group ask_mpi(GroupId id);

  std::vector<Peer> peers_;
  bool whole_job_;
  std::mutex mutex_;  // Never held across a call into MPI.
  std::unordered_map<std::uint32_t, Group> groups_;
  std::size_t turn_ = 0;
  static inline constinit std::array<std::atomic<std::uint32_t>, 256> recent_{};
};

}  // namespace overlap::progress
