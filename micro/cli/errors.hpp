#pragma once

#include <stdexcept>

namespace overlap::micro {

// Thrown by every rank alike, or agreed on before it is thrown. Status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Thrown by every rank alike while a case is set up: it is listed as skipped, and the run goes on.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Thrown by Operation::verify on any rank; the sampler tells the others.
struct WrongData : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Any other exception is one rank's alone, and aborts the job.

}  // namespace overlap::micro
