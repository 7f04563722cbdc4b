#include "progress/tracking/tracker.hpp"

#include "support/mpi_error.hpp"

namespace overlap::progress {

Tracker::Tracker(Gate::Entry entry, const NodeRegistry& registry, bool rings)
    : neighbours{registry, rings},
      gate{registry.own_bell(), entry},
      mutex{entry == Gate::Entry::counted} {}

Operation Tracker::message(Need need, int rank, MPI_Comm comm) {
  LocalMembers& local = neighbours.of_comm(comm);
  if (rank == MPI_ANY_SOURCE) return {.any_peer = true, .remote = local.has_strangers};
  const LocalMembers::Member* member = local.find(rank);
  if (member == nullptr) return {.remote = rank != local.own_rank};
  // A GPU's copy engine, like a network card, moves a message that has been started for nothing.
  return {.peer = member->peer, .need = need, .remote = rank_state.uses_gpu()};
}

void Tracker::drop_complete_requests(bool self_has_handler) {
  if (requests.counts().unfinished == 0 || unfinished_handlers.load() != 0) return;
  // MPICH raises a failed request's error on these, which is for the program's own wait to do.
  // The second follows the first until it is given a handler, which cannot be undone.
  std::pair<MPI_Comm, MPI_Errhandler> both[]{{MPI_COMM_WORLD, {}}, {MPI_COMM_SELF, {}}};
  const std::span handlers{both, self_has_handler ? 2U : 1U};
  for (auto& [comm, handler] : handlers) {
    support::check_mpi(PMPI_Comm_get_errhandler(comm, &handler), "MPI_Comm_get_errhandler");
    PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  }
  requests.drop_complete([](Requests::Handle handle) {
    int done = 0;
    MPI_Status status;
    // NOLINTNEXTLINE(google-readability-casting): a handle is an integer or a pointer.
    return PMPI_Request_get_status((MPI_Request)handle, &done, &status) != MPI_SUCCESS || done != 0;
  });
  for (auto& [comm, handler] : handlers) {
    PMPI_Comm_set_errhandler(comm, handler);
    PMPI_Errhandler_free(&handler);
  }
  publish();
}

void Tracker::publish() {
  const Requests::Counts& counts = requests.counts();
  Demand::Bits demand = for_windows_ | untracked_ | assumed_;
  if (counts.unfinished > 0) demand |= Demand::kRequests;
  if (counts.any_peer > 0) demand |= Demand::kRounds;
  // A job on one node that uses the network has no shared memory, and gains as across nodes.
  const bool by_network =
      neighbours.are_whole_job() && uses_network.load(std::memory_order_relaxed);
  if (counts.remote > 0 || (by_network && demand != 0)) demand |= Demand::kRemote;
  sleeper.set_demand(demand);
  // The caller is inside MPI, so the thread is not.
  if (std::exchange(held_for_user_code_, counts.user_code > 0) == (counts.user_code > 0)) return;
  held_for_user_code_ ? gate.hold({}) : sleeper.release();
}

bool Tracker::is_predefined(MPI_Op op) const {
  static const std::array kAll{MPI_SUM,    MPI_MAX,    MPI_MIN,     MPI_PROD, MPI_LAND,
                               MPI_BAND,   MPI_LOR,    MPI_BOR,     MPI_LXOR, MPI_BXOR,
                               MPI_MAXLOC, MPI_MINLOC, MPI_REPLACE, MPI_NO_OP};
  return std::ranges::find(kAll, op) != kAll.end();
}

void Tracker::add_window(MPI_Win handle) {
  windows_[handle] = neighbours.of_window(handle);
  windows_changed();
}

void Tracker::remove_window(MPI_Win handle) {
  windows_.erase(handle);
  windows_changed();
}

LocalMembers* Tracker::search(MPI_Win handle) {
  const auto found = windows_.find(handle);
  last_handle_ = handle;
  return last_ = found == windows_.end() ? nullptr : &found->second;
}

void Tracker::windows_changed() {
  last_handle_ = {};
  last_ = nullptr;
  for_windows_ = 0;
  for (const auto& [handle, local] : windows_) {
    for_windows_ |=
        Demand::kWindow | (local.has_strangers || turns_are_hidden ? Demand::kRemote : 0);
  }
  publish();
}

}  // namespace overlap::progress
