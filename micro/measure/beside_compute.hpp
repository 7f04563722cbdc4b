// What overlap_passive and overlap_waits share: some ranks time an operation, beside ranks that are
// idle and, in each mode, beside ranks that compute.
#pragma once

#include "micro/measure/sampler.hpp"

namespace overlap::micro {

struct BesideCompute {
  double work_us;
  // Collective: a sample beside ranks that wait inside MPI.
  std::function<std::optional<Timing>()> idle;
  // As Sampler::Timed. It returns the time of the compute, and gives the operations that it met.
  std::function<Timing(Clock::time_point before_start, std::vector<Timing>& operations)> busy;
  // Adds what follows from the rows.
  std::function<void(CaseResult&)> judge;
};

// Collective. Takes the rounds, and records a row for each mode.
void run_beside_compute(Session& session, Sampler& sampler, const BesideCompute& method);

}  // namespace overlap::micro
