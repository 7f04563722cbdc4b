// The life of a benchmark program: options, plan, cases, report.
#pragma once

#include <functional>
#include <map>

#include "micro/harness/session.hpp"

namespace overlap::micro {

// A case that is planned but has nothing allocated yet.
struct Experiment {
  Label label;
  double bytes_per_rank = 0;  // What this rank allocates on the host,
  double device_bytes = 0;    // and on its GPU.
  std::string skip_reason{};  // If not empty, it does not run.
  std::string warning{};      // If not empty, it is given when the case runs.
  // Collective; records its result in the session. May throw Unsupported.
  std::function<void(Session&, const Label&)> measure{};
};

// The refusal of a case whose buffers would not fit.
std::string too_large(const Label& label, double needed, const std::string& where,
                      double available);

using Reporter = std::function<std::string(const Results&, const Job&)>;

struct Benchmark {
  std::string name;
  std::string about;
  int least_ranks = 2;
  Flags flags{};  // Its own; they are applied after the common ones.
  // By --format, beside csv and json. There must be a `table`.
  std::map<std::string, Reporter> reporters{};
  // The same on every rank but for the bytes, in the order to run. May throw UsageError.
  std::function<std::vector<Experiment>(const Job&)> plan{};
  // Whether the flags ask for plain figures alone.
  std::function<bool()> only_plain = [] { return false; };
};

// Initialises and finalises MPI, and returns the exit status. The benchmark's flags write to
// `options`.
int run_benchmark(int argc, char** argv, Options& options, const Benchmark& benchmark);

}  // namespace overlap::micro
