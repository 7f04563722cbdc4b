#pragma once

#include <cstdio>
#include <stdexcept>
#include <string>

#include "progress/progress.h"
#include "support/mpi_error.hpp"

namespace overlap::progress {

// Becomes a PROGRESS_ERR_* code at the C boundary.
class Error : public std::runtime_error {
 public:
  Error(int code, const std::string& message) : std::runtime_error{message}, code_{code} {}
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

using support::check_mpi;

inline void notice(const std::string& message) {
  std::fprintf(stderr, "libprogress: %s\n", message.c_str());
}

}  // namespace overlap::progress
