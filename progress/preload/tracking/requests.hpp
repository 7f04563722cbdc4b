// The program's requests that the thread could move on. Small messages are not among them: MPI
// sends those at once, and receives them in no time.
#pragma once

#include <mpi.h>

#include <memory_resource>
#include <span>
#include <unordered_map>

#include "progress/preload/doorbell/waiter.hpp"
#include "progress/preload/tracking/files.hpp"
#include "progress/preload/tracking/workload.hpp"

namespace overlap::preload {

struct Operation {
  Dependence on;
  bool persistent = false;
  bool urgent = true;  // Long enough to wake this rank's own thread for.
  // Its MPI_Op is the program's, and runs on whichever thread polls, so the thread stays out.
  bool runs_user_code = false;
  MPI_File file{};  // Set for a collective access to it.
  bool has_rounds = false;
};

class Requests {
 public:
  // Orders additions. MPI may hand a freed handle to a second thread before the first has reported
  // the completion, which must then leave the new request alone.
  using Serial = std::uint64_t;

  Requests(Workload& workload, FileRequests& files) : workload_{workload}, files_{files} {}

  [[nodiscard]] bool empty() const { return table_.empty(); }
  [[nodiscard]] bool any_active() const { return active_ > 0; }
  // No active request keeps its handle when it completes, nor has a target to wake.
  [[nodiscard]] bool all_simple() const { return (persistent_ | one_sided_) == 0; }
  [[nodiscard]] Serial serial() const { return serial_; }

  void add(MPI_Request request, const Operation& operation);
  void start(MPI_Request request);
  void complete(MPI_Request request, Serial before);
  // Returns whether it was active.
  bool forget(MPI_Request request);
  void rename(MPI_Request from, MPI_Request to);

  // Whom a call that waits for them depends on.
  void for_each_dependence(std::span<const MPI_Request> requests, auto visit) const {
    const Dependence* previous = nullptr;
    for (const MPI_Request& request : requests) {
      const auto found = table_.find(request);
      if (found == table_.end() || !found->second.active) continue;
      const Dependence& on = found->second.operation.on;
      if (previous == nullptr || previous->peer != on.peer || previous->cause != on.cause)
        visit(on);
      previous = &on;
    }
  }
  // Rings the targets of one-sided requests.
  void ring_targets();

 private:
  struct Entry {
    Operation operation;
    Serial serial = 0;
    bool active = false;
  };

  void set_active(MPI_Request request, Entry& entry, bool active);

  Workload& workload_;
  FileRequests& files_;
  std::pmr::unsynchronized_pool_resource pool_;
  std::pmr::unordered_map<MPI_Request, Entry> table_{&pool_};
  Serial serial_ = 0;
  long active_ = 0;
  long persistent_ = 0;  // The active ones that are.
  long in_rounds_ = 0;   // Those of collectives.
  long one_sided_ = 0;   // The active ones with a target on this node.
};

}  // namespace overlap::preload
