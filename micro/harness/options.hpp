// The command line. A program adds its own flags as a table, and never sees the parser.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gpu/runtime.hpp"
#include "micro/harness/results.hpp"

namespace overlap::micro {

enum class Side { all, sender, receiver };
inline const std::vector<std::string> kSideNames{"all", "sender", "receiver"};

enum class ThreadLevel { single, serialized, multiple };

enum class Space { host, device, managed };
enum class Transfer { automatic, direct, staged };

struct GpuOptions {
  std::optional<gpu::Vendor> vendor;                      // Empty: whichever has a device.
  std::array<Space, 2> memory{Space::host, Space::host};  // Of the lower and upper half of ranks.
  Transfer transfer = Transfer::automatic;
  bool computes = false;
  bool vendor_library = false;  // NCCL or RCCL in place of MPI.
  bool if_present = false;      // Open a device even if nothing here requires one.

  [[nodiscard]] bool has_buffers() const {
    return memory[0] != Space::host || memory[1] != Space::host;
  }
  [[nodiscard]] const char* compute_with() const { return computes ? "gpu" : "cpu"; }
  [[nodiscard]] bool required() const { return vendor || has_buffers() || computes; }
};

struct Options {
  std::vector<std::size_t> sizes;
  std::vector<int> compute_pcts;
  std::vector<Mode> modes{Mode::none, Mode::progress, Mode::offloaded};
  Side compute_on = Side::all;
  std::optional<long> samples;  // Empty: the sampler decides.
  long warmups = 10;
  double max_time_s = 240;
  std::optional<ThreadLevel> thread_level;  // Empty: the lowest that serves.
  std::string format = "table";
  std::optional<std::string> output;
  std::optional<int> declared_ranks_per_node;
  GpuOptions gpu;
};

struct Flag {
  std::string names;       // "-x,--long"; without a dash, a positional argument.
  std::string value_name;  // Empty for a switch.
  std::string help;
  std::function<void(const std::string& value)> set;  // Throws UsageError.
  std::string default_value{};                        // If not empty, `set` gets it first.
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
// --op; the first name is the default. `chosen` gets indices.
Flag operation_flag(const std::vector<std::string>& names, std::vector<std::size_t>& chosen);

template <class Kind>
std::vector<std::string> names_of(const std::vector<Kind>& kinds) {
  std::vector<std::string> names;
  names.reserve(kinds.size());
  for (const Kind& kind : kinds) names.push_back(kind.name);
  return names;
}

// Applies the flags in the table's order. Returns the text to print instead of running, for --help
// and --version. Throws UsageError.
std::optional<std::string> parse_command_line(int argc, const char* const* argv,
                                              const std::string& program, const std::string& about,
                                              const Flags& flags);

}  // namespace overlap::micro
