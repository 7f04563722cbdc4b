// Reasons to keep the thread out of MPI, and the notices that tell the user of them. Any thread may
// call these, at any time.
#pragma once

#include <mutex>
#include <string>

#include "progress/base/instance.hpp"
#include "progress/node/notices.hpp"
#include "progress/thread/sleeper.hpp"

namespace overlap::progress {

class Veto {
 public:
  // A pause that lasts this long may well be for good.
  static constexpr Duration kLongPause = 400ms;

  // For good, with a notice. Before attach() there is none yet, since the program may turn out not
  // to use MPI.
  void keep_off(HoldsFor scope, const std::string& reason);
  [[nodiscard]] std::string reason();
  void attach(Gate& gate, Sleeper& sleeper);

  // For a while, after attach(). `reason` must last.
  void pause(const char* reason);
  void resume();
  // For the thread, at each wake-up. Returns whether there is a pause that has had no notice yet.
  bool watch_pause(Time now);

 private:
  std::mutex mutex_;
  std::string reason_;
  Gate* gate_ = nullptr;
  Sleeper* sleeper_ = nullptr;
  int pauses_ = 0;
  const char* paused_because_ = nullptr;
  Time paused_at_{};
};

inline void keep_thread_off(const std::string& reason) {
  instance<Veto>().keep_off(HoldsFor::program, reason);
}

}  // namespace overlap::progress
