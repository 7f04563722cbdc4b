// The state behind the public calls: how often the program has initialised and started us. They
// throw Error.
#pragma once

#include "progress/process/lifetime.hpp"

namespace overlap::progress {

class Session {
 public:
  void init(const progress_options* options);
  void finalize();
  void start();
  void stop();
  void set_placement(int placement);
  void set_hook(void (*hook)(void*), void* argument);
  progress_stats stats();

 private:
  void require_mpi();
  void require_stopped(const char* call) const;
  Worker& set_up(const progress_options* options, bool together);

  Lifetime& lifetime_ = instance<Lifetime>();  // Its lock guards the rest.
  long inits_ = 0, starts_ = 0;
  bool is_set_up_ = false;  // Even if the thread has to stay off.
  std::pair<void (*)(void*), void*> hook_{};
};

}  // namespace overlap::progress
