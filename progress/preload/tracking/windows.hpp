// The program's windows, and its one-sided operations that no flush has completed.
#pragma once

#include <mpi.h>

#include <array>
#include <unordered_map>

#include "progress/preload/doorbell/neighbours.hpp"
#include "progress/preload/tracking/workload.hpp"

namespace overlap::preload {

// An MPI may need the target for some of these and not for others, so each is learnt apart.
enum class Flavor { created, allocated, shared, dynamic, count };
enum class Step { access, lock, lock_nocheck, flush_local, flush, unlock, count };
using Kinds = unsigned;
inline constexpr Kinds kPut = 1, kGet = 2, kAtomic = 4, kLarge = 8, kAllKinds = 15;

class Predictors {
 public:
  Predictor& of(Step step, Kinds kinds) { return table_[static_cast<int>(step)][kinds]; }

 private:
  std::array<std::array<Predictor, kAllKinds + 1>, static_cast<int>(Step::count)> table_;
};

class Window {
 public:
  Window(Roster roster, Predictors& predictors, Workload& workload);
  ~Window() { settle_all(); }
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;

  [[nodiscard]] bool has_strangers() const { return roster_.has_strangers; }

  // Before an operation. Returns what its local completion depends on; that is the caller's to
  // track if the operation has a request.
  Dependence access(int rank, Kinds kinds, bool has_request, Waiter& waiter);

  // Before a call that takes `step` with one target, or with all.
  void synchronize(Step step, int rank, Waiter& waiter);
  void synchronize_all(Step step, Waiter& waiter);
  // For calls in which the targets take part.
  void settle_all();
  void ring_targets();

 private:
  // What has been issued to one member since the last local flush, and since the last full one.
  struct Pending {
    Kinds local = 0;
    Kinds remote = 0;
    bool is_work = false;
  };

  bool worth_polling(Kinds kinds);
  void end_work(Pending& pending);
  void take_step(Step step, int position, Waiter& waiter);

  Roster roster_;
  std::vector<Pending> pending_;  // In the order of the roster.
  Predictors& predictors_;
  Workload& workload_;
};

class Windows {
 public:
  explicit Windows(Workload& workload) : workload_{workload} {}

  void add(MPI_Win handle, Flavor flavor, Roster&& roster);
  void remove(MPI_Win handle);
  // Null for a window that was made inside another MPI call, or is no window.
  Window* find(MPI_Win handle) { return handle == last_handle_ ? last_ : search(handle); }
  void ring_targets();

 private:
  Window* search(MPI_Win handle);
  void changed();

  Workload& workload_;
  std::array<Predictors, static_cast<int>(Flavor::count)> predictors_;
  std::unordered_map<MPI_Win, Window> table_;
  long with_strangers_ = 0;
  MPI_Win last_handle_{};
  Window* last_ = nullptr;
};

}  // namespace overlap::preload
