// The life of a benchmark program: options, plan, cases, report.
#pragma once

#include "micro/cli/flags.hpp"
#include "micro/measure/methods.hpp"
#include "micro/ops/families.hpp"
#include "micro/report/reporters.hpp"

namespace overlap::micro {

struct Benchmark {
  std::string name;
  std::string about;
  std::string example{};  // Arguments with which it shows overlap on a network.
  int least_ranks = 2;
  Flags flags{};  // Its own; they are applied after the common ones.
  // By --format, beside csv and json. There must be a `table`.
  std::map<std::string, Reporter*> reporters{{"table", sweep_table}};
  std::function<std::vector<Case>(const Options&, const Job&)>
      plan{};  // Unless there is a pattern.
  // For the cases that are measured beside compute.
  Method* method = run_sweep;
  // Whether the flags ask for plain figures alone.
  bool (*only_plain)(const Options&) = [](const Options&) { return false; };
};

// Initialises and finalises MPI, and returns the exit status. The benchmark's flags write to
// `options`.
int run_benchmark(int argc, char** argv, Options& options, const Benchmark& benchmark);

}  // namespace overlap::micro
