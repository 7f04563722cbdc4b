// The command line. A program gives its flags as a table, and never sees the parser.
#pragma once

#include <functional>

#include "micro/cli/options.hpp"

namespace overlap::micro {

using Text = const std::string&;

struct Flag {
  std::string names;       // "-x,--long"; without a dash, a positional argument.
  std::string value_name;  // Empty for a switch.
  std::string help;
  std::function<void(Text value)> set;  // Throws UsageError.
  std::string default_value{};          // If not empty, `set` gets it first.
  bool required = false;
};
using Flags = std::vector<Flag>;
Flags joined(const std::vector<Flags>& parts);

// Each of these writes to `options`, which must outlive it.
// Sampling, modes and output: for every benchmark.
Flags common_flags(Options& options, const std::vector<std::string>& extra_formats);
// `smallest` is where ":MAX" starts.
Flag size_flag(Options& options, const std::string& default_sizes, std::size_t smallest);
// --compute and --compute-on: for overlap sweeps.
Flags sweep_flags(Options& options);
// --op; the first name is the default.
Flag operation_flag(Options& options, const std::vector<std::string>& names);
Flag window_flag(Options& options, const std::string& default_windows);
// --layout and --block.
Flags layout_flags(Options& options);
// --compute-kind and --test-every: for every benchmark that computes.
Flags work_flags(Options& options);
// gpu_flags and work_flags.
Flags compute_flags(Options& options);
// -d, --transfer and --compute-with. The next two must come after them in a table.
Flags gpu_flags(GpuOptions& gpu);
// "D H" and the like.
Flags memory_arguments(GpuOptions& gpu);
Flag library_flag(GpuOptions& gpu);

// Applies the flags in the table's order. Returns the text to print instead of running, for --help
// and --version. Throws UsageError.
std::optional<std::string> parse_command_line(int argc, const char* const* argv,
                                              const std::string& program, const std::string& about,
                                              const Flags& flags);

}  // namespace overlap::micro
