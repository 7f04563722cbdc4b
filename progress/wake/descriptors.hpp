// The descriptors that the MPI polls, learnt from its own calls to poll and epoll_wait. They stay
// the MPI's: the thread only sleeps on them, and never reads or closes one.
#pragma once

#include <mutex>

#include "progress/wake/source.hpp"

namespace overlap::progress {

class Descriptors final : public WakeSource {
 public:
  // Whether the calling thread's polls are noted: always on ours, and on the program's while it
  // is blocked, if ours only observes.
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local bool noting = false;

  // An idle listening socket is no source, so this needs the MPI to have found one ready.
  const char* name() override;
  void after_mpi_init() override;
  // MPI closes and reuses descriptors at any time, so each burst starts from nothing.
  void before_burst() override;
  bool arm(std::vector<pollfd>& descriptors) override;

  // A later call with the same `key` replaces the earlier one.
  void note(const void* key, std::span<const pollfd> polled, bool ready);

 private:
  struct Group {
    const void* key;
    std::vector<pollfd> members;
  };

  std::mutex mutex_;
  std::vector<Group> groups_;
  std::size_t used_ = 0;  // The rest of `groups_` only keeps its memory.
  bool ever_ready_ = false;
};

}  // namespace overlap::progress
