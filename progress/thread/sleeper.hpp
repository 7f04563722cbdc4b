// The thread's one sleep: on its bell, on descriptors, and until a deadline.
#pragma once

#include <poll.h>

#include <span>
#include <vector>

#include "progress/thread/bell.hpp"

namespace overlap::progress {

// What ended a sleep. The values index Wakeups.
enum class Source : std::uint8_t { event, doorbell, timer };

class Sleeper {
 public:
  // A futex cannot be polled, so this also gives the bell a socket. There is one for each process.
  explicit Sleeper(Bell& bell);

  // `ticket` is Bell::rings as read before the thread last looked for work. Sets each `revents`.
  Source sleep(std::uint32_t ticket, Clock::time_point deadline, std::span<pollfd> descriptors);
  // The same, but a ring only counts once the deadline has come.
  Source pause(std::uint32_t ticket, Clock::time_point deadline);

 private:
  bool poll_with_socket(Duration limit, std::span<pollfd> descriptors);

  Bell& bell_;
  std::vector<pollfd> all_;
  bool must_drain_ = false;
};

}  // namespace overlap::progress
