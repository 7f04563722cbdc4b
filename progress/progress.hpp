// A scope guard for libprogress:  { progress::Scope overlap;  compute(); }
#pragma once

#include <stdexcept>

#include "progress/progress.h"

namespace progress {

// Progress runs for as long as this lives. Throws std::runtime_error if it cannot start.
class Scope {
 public:
  Scope() {
    const int code = progress_start();
    if (code != PROGRESS_SUCCESS) throw std::runtime_error{progress_strerror(code)};
  }
  ~Scope() { progress_stop(); }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
};

}  // namespace progress
