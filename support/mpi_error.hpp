#pragma once

#include <stdexcept>
#include <string>

namespace overlap::support {

class MpiError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void check_mpi(int result, const char* call) {
  if (result == 0) return;
  throw MpiError{std::string{call} + " failed with code " + std::to_string(result)};
}

}  // namespace overlap::support
