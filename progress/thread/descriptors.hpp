// The descriptors that the MPI polls, learnt from its own calls to poll and epoll_wait. They stay
// the MPI's: the thread only sleeps on them, and never reads or closes one.
#pragma once

#include <poll.h>

#include <mutex>
#include <span>
#include <vector>

namespace overlap::progress {

class Descriptors {
 public:
  // The calling thread's polls are noted here. Null for nearly all threads, nearly always.
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Descriptors* listener{};

  // After MPI's call. A later call with the same array replaces the earlier one.
  void note_poll(std::span<const pollfd> polled, bool ready);
  void note_epoll(int descriptor, bool ready);

  // MPI closes and reuses descriptors at any time, so each burst starts from nothing.
  void forget();
  // Whether MPI has found one ready since this was last asked.
  bool take_ready();
  [[nodiscard]] bool ever_seen();

  // What to sleep on: those noted and `extra`, without the muted. Valid until the next call.
  std::span<pollfd> to_watch(std::span<const int> extra, short events);
  // Leaves out those that ended the last sleep, until unmute().
  void mute_ready();
  void unmute() { muted_.clear(); }

 private:
  struct Group {
    const void* array;
    std::vector<pollfd> members;
  };

  std::mutex mutex_;  // With PROGRESS_MODE=observe, it is the program's threads that note.
  std::vector<Group> groups_;
  std::size_t used_ = 0;  // The rest of `groups_` only keeps its memory.
  std::vector<int> epolls_;
  bool ready_ = false;
  bool ever_seen_ = false;

  // The thread's own.
  std::vector<pollfd> watched_;
  std::vector<int> muted_;  // Sorted.
};

}  // namespace overlap::progress
