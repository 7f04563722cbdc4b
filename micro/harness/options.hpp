// The command line. A program adds its own flags as a table, and never sees the parser.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "micro/harness/results.hpp"

namespace overlap::micro {

enum class Side { all, sender, receiver };
inline const std::vector<std::string> kSideNames{"all", "sender", "receiver"};

struct Options {
  std::vector<std::size_t> sizes;
  std::vector<int> compute_pcts;
  std::vector<Mode> modes{Mode::none, Mode::progress, Mode::offloaded};
  Side compute_on = Side::all;
  std::optional<long> samples;  // Empty: the sampler decides.
  long warmups = 10;
  double max_time_s = 240;
  bool thread_multiple = false;
  std::string format = "table";
  std::optional<std::string> output;
  std::optional<int> declared_ranks_per_node;
};

struct Flag {
  std::string names;       // "-x,--long"; without a dash, a positional argument.
  std::string value_name;  // Empty for a switch.
  std::string help;
  std::function<void(const std::string& value)> set;  // Throws UsageError.
  std::string default_value{};                        // If not empty, `set` gets it first.
};
using Flags = std::vector<Flag>;

// Each of these writes to `options`, which must outlive it.
// Sampling, modes and output: for every benchmark.
Flags common_flags(Options& options, const std::vector<std::string>& extra_formats);
// `smallest` is where ":MAX" starts.
Flag size_flag(Options& options, const std::string& default_sizes, std::size_t smallest);
// --compute and --compute-on: for overlap sweeps.
Flags sweep_flags(Options& options);

// Applies the flags in the table's order. Returns the text to print instead of running, for --help
// and --version. Throws UsageError.
std::optional<std::string> parse_command_line(int argc, const char* const* argv,
                                              const std::string& program, const std::string& about,
                                              const Flags& flags);

}  // namespace overlap::micro
