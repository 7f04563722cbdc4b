// The program's nonblocking collective file accesses, on an MPI where each advances only when it is
// tested. Independent ones advance by themselves, and would not survive a test of ours.
//
// Each stage of such an access is a collective on the file's communicator, which all ranks must
// issue in one order, and may rewrite the gaps between their data. So once we have advanced an
// access, it must be over before the file is used again; and waiting for that is safe only if no
// other rank can be blocked elsewhere in MPI. We therefore touch an access only after all ranks
// have agreed to finish it before any call that may block. Until then, it runs as it would without
// us.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

#include "progress/job/agreement.hpp"
#include "progress/quirks/polls.hpp"
#include "progress/thread/gate.hpp"

namespace overlap::preload {

using progress::Agreement;

class FileRequests {
 public:
  // While it lives, the program may complete these requests, so the thread leaves them alone.
  class Claim {
   public:
    Claim(FileRequests& files, std::span<const MPI_Request> requests, bool blocks)
        : files_{files.any() ? &files : nullptr} {
      if (files_ != nullptr) files_->claim(requests, blocks, this);
    }
    ~Claim() {
      if (files_ != nullptr) files_->release(this);
    }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

   private:
    FileRequests* files_;
  };

  explicit FileRequests(const progress::Gate& gate) : gate_{gate} {}

  // Until then, nothing is tracked. `shared` is empty unless it reaches all ranks of the job.
  void enable(std::span<Agreement> shared, bool job_has_threads);
  [[nodiscard]] bool any() const { return any_.load(); }

  // Before MPI_File_open, which waits for all of `comm`. Null if they cannot agree on anything.
  std::shared_ptr<Agreement> join(MPI_Comm comm);
  void opened(MPI_File handle, MPI_Comm comm, std::shared_ptr<Agreement> agreement);
  void closed(MPI_File handle);

  void add(MPI_Request request, MPI_File handle);
  void remove(MPI_Request request);
  // Before MPI_Finalize, with the thread gone.
  void close() { tester_.reset(); }

  // For the thread, and for the program's calls that cannot block: one step of each agreed access.
  void advance(bool inside_call);
  void before_blocking_call();
  // An independent access may go on unseen, so no later one to that file is agreed.
  void before_post(MPI_File handle, bool collective);
  // Set while the calling thread tests an access. MPI-IO's own calls come back to the wrappers
  // then.
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local bool advancing = false;

 private:
  struct File {
    std::shared_ptr<Agreement> agreement;
    Agreement::Access access = 0;            // The latest,
    MPI_Request request = MPI_REQUEST_NULL;  // and its request, until it is over.
    bool offered = false;
    const Claim* claim = nullptr;

    [[nodiscard]] bool pending() const { return request != MPI_REQUEST_NULL; }
    [[nodiscard]] bool agreed() const { return pending() && agreement->agreed(access); }
    void offer() { offered = offered || agreement->offer(access); }
  };
  void claim(std::span<const MPI_Request> requests, bool blocks, const Claim* claim);
  void release(const Claim* claim);
  // Tests each agreed access once.
  void step();
  [[nodiscard]] bool any_is(bool (File::*state)() const) const;
  void forget(File& file);
  void step_until(std::unique_lock<std::mutex>& lock, auto condition);

  const progress::Gate& gate_;
  std::unique_ptr<quirks::TestPoll> tester_;
  bool job_has_threads_ = false;
  // Held during a test, so that at MPI_THREAD_MULTIPLE no request is freed under the thread.
  std::mutex mutex_;
  std::span<Agreement> unused_;
  std::unordered_map<MPI_File, File> files_;
  std::atomic<bool> any_{false};  // Whether any is pending, to spare the lock.
};

}  // namespace overlap::preload
