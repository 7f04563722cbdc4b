// The program's nonblocking collective file accesses, on an MPI where each advances only when it is
// tested. Independent ones advance by themselves, and would not survive a test of ours.
//
// Each stage of such an access is a collective on the file's communicator, and all ranks must issue
// those in one order. So an access is finished before the next collective call on its file begins,
// and the thread helps only where all ranks are known to do that.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "progress/quirks/polls.hpp"

namespace overlap::preload {

class FileRequests {
 public:
  // While it lives, the program may complete these requests, so the thread leaves them alone.
  class Claim {
   public:
    Claim(FileRequests& files, std::span<const MPI_Request> requests)
        : files_{files.any() ? &files : nullptr} {
      if (files_ != nullptr) files_->claim(requests, this);
    }
    ~Claim() {
      if (files_ != nullptr) files_->release(this);
    }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

   private:
    FileRequests* files_;
  };

  // Until then, nothing is tracked.
  void enable() { tester_ = std::make_unique<quirks::TestPoll>(); }
  [[nodiscard]] bool any() const { return any_.load(); }

  void add(MPI_Request request, MPI_File file);
  void remove(MPI_Request request);
  // Before MPI_Finalize, with the thread gone.
  void close() { tester_.reset(); }

  // For the thread.
  void advance() { advance(MPI_File{}); }
  // For the program.
  void finish(MPI_File file) {
    while (advance(file)) continue;
  }
  // Set while the calling thread is in either. MPI-IO's own calls come back to the wrappers then.
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local bool advancing = false;

 private:
  struct Entry {
    MPI_Request request;
    MPI_File file;
    const Claim* claim = nullptr;
  };
  void claim(std::span<const MPI_Request> requests, const Claim* claim);
  void release(const Claim* claim);
  // One step for the accesses to `file`, or to all if it is null. Returns whether any remains.
  bool advance(MPI_File file);

  std::unique_ptr<quirks::TestPoll> tester_;
  // Held during a test, so that at MPI_THREAD_MULTIPLE no request is freed under the thread.
  std::mutex mutex_;
  std::vector<Entry> entries_;
  std::atomic<bool> any_{false};  // Follows `entries_`, to spare the lock.
};

}  // namespace overlap::preload
