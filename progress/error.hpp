#pragma once

#include <cstdio>
#include <stdexcept>
#include <string>

#include "progress/progress.h"

namespace overlap::progress {

// Becomes a PROGRESS_ERR_* code at the C boundary.
class Error : public std::runtime_error {
 public:
  Error(int code, const std::string& message) : std::runtime_error{message}, code_{code} {}
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

inline void check_mpi(int result, const char* call) {
  if (result == 0) return;
  throw Error{PROGRESS_ERR_MPI, std::string{call} + " failed with code " + std::to_string(result)};
}

inline void notice(const std::string& message) {
  std::fprintf(stderr, "libprogress: %s\n", message.c_str());
}

}  // namespace overlap::progress
