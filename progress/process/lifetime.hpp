// The MPI's lifetime in this process, and with it that of the node, the thread and the report. No
// step communicates through MPI, and any may fail on any rank.
#pragma once

#include "progress/process/loads.hpp"
#include "progress/process/node.hpp"
#include "progress/process/worker.hpp"
#include "progress/report/reporter.hpp"

namespace overlap::progress {

class Lifetime final : public Lifecycle {
 public:
  Lifetime();

  int initialize(int* argc, char*** argv, std::optional<int> asked, int* provided,
                 const std::function<int()>& as_asked) override;
  int finalize(int (*real)()) override;
  [[nodiscard]] int visible_level() const override { return visible_level_; }
  void before_exit() override;
  void explain(const char* reason) override;
  // See loader::Port.
  void claim_thread();
  [[nodiscard]] bool owes_report() const {
    return reporter_->needs_recorder() && reporter_->has_report();
  }

  // For the rest, and for any use of the worker. The thread never takes it, so its owner may wait
  // for the thread. Throws Error in the child of a fork.
  std::unique_lock<std::mutex> lock();
  [[nodiscard]] bool mpi_is_active() const;
  [[nodiscard]] bool is_finalized() const { return finalized_; }
  [[nodiscard]] int real_level();
  // Null if MPI_Init has not passed this library, as for one that was loaded later,
  [[nodiscard]] Worker* worker() { return worker_ ? &*worker_ : nullptr; }
  // until this has been called.
  Worker& require_worker(const Settings& settings);

  Loads loads;

 private:
  void set_up(const Settings& settings, bool with_thread, bool saw_init);

  // Written only by calls that begin or end MPI, or under the lock.
  bool is_claimed_ = false, saw_mpi_init_ = false, explained_ = false, finalized_ = false;
  bool forked_ = false;  // Set in the child of a fork, while that has one thread.
  int real_level_ = MPI_THREAD_SINGLE, visible_level_ = MPI_THREAD_MULTIPLE;
  std::mutex mutex_;
  Node* node_ = nullptr;
  std::optional<Reporter> reporter_;
  std::unique_ptr<quirks::Poll> recorders_poll_;
  std::optional<Worker> worker_;
};

}  // namespace overlap::progress
