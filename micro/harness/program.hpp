// The life of a benchmark program: options, plan, cases, report.
#pragma once

#include <functional>
#include <map>

#include "micro/harness/session.hpp"

namespace overlap::micro {

// A case that is planned but has nothing allocated yet.
struct Experiment {
  Label label;
  double bytes_per_rank = 0;  // The most that any rank allocates.
  std::string skip_reason{};  // If not empty, it does not run.
  // Collective; records its result in the session. May throw Unsupported.
  std::function<void(Session&, const Label&)> measure{};
};

using Reporter = std::function<std::string(const Results&, const Job&)>;

struct Benchmark {
  std::string name;
  std::string about;
  int least_ranks = 2;
  Flags flags{};  // Its own; they are applied after the common ones.
  // By --format, beside csv and json. There must be a `table`.
  std::map<std::string, Reporter> reporters{};
  // The same on every rank, in the order to run. May throw UsageError.
  std::function<std::vector<Experiment>(const Job&)> plan{};
};

// Initialises and finalises MPI, and returns the exit status. The benchmark's flags write to
// `options`.
int run_benchmark(int argc, char** argv, Options& options, const Benchmark& benchmark);

}  // namespace overlap::micro
