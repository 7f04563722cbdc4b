// PROGRESS_LOG: one small file for each node of a job, which the node's first rank writes again
// every second from the ranks' shared records. So a job that is killed has its figures too.
//
// A thread of its own makes every system call on the file, so that a file system which hangs holds
// up neither the program nor its progress.
#pragma once

#include <condition_variable>
#include <mutex>

#include "progress/base/thread.hpp"
#include "progress/node/registry.hpp"
#include "progress/report/report.hpp"

namespace overlap::progress {

// Never destroyed, since its thread may hang.
class Log {
 public:
  // Throws std::system_error if there can be no thread.
  Log(const std::string& folder, JobFacts job, const std::string& mode, const NodeRegistry& node);

  // Has the file written for the last time, and waits for that, but not for long.
  void close(bool completed);

 private:
  void run();
  [[nodiscard]] bool create();
  [[nodiscard]] bool write(bool completed);

  const std::string folder_;
  const Time began_ = Clock::now();
  // The thread's own.
  JobFacts job_;
  Report node_;
  std::vector<Peer> members_;
  std::vector<std::uint32_t> versions_;
  int file_ = -1;
  std::pair<dev_t, ino_t> identity_;
  std::size_t bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<bool> completed_;
  bool closed_ = false;

  std::optional<Thread> thread_;
};

}  // namespace overlap::progress
