// One operation at one size, as it is planned: nothing is allocated yet. Pure.
#pragma once

#include <functional>

#include "micro/job/job.hpp"

namespace overlap::micro {

class Operation;

// The columns that tell variants of one case apart.
inline constexpr std::array kVariantColumns{
    "window",     "ops_per_target",     "compute_on", "compute_with", "transfer", "library",
    "persistent", "messages_in_flight", "source",     "destination",  "direction"};
// More of them, which stand last in a file so that no older column moves.
inline constexpr std::array kLaterVariantColumns{"layout", "block_bytes", "partitions", "start"};

struct Label {
  std::string operation;
  std::size_t size_bytes = 0;
  std::string memory = "host";
  std::map<std::string, std::string> variant{};  // By column.
  std::string compute_kind{};                    // Empty without compute.
};

// "put, 8 B, window create". A size of 0 and the values that go without saying are left out.
std::string describe(const Label& label);

// How an operation's time becomes its latency and bandwidth.
struct PlainFigures {
  // Steps run back to back, and a sample is their mean. Otherwise each starts from a barrier.
  bool in_batches = false;
  int legs = 1;          // 2 for a round trip, of which half counts.
  bool latency = true;   // Whether a leg's time is one.
  double leg_bytes = 0;  // 0: no bandwidth.
  std::optional<double> bus_factor{};
};

// The same on every rank, but for the bytes.
struct Case {
  Label label;
  // Collective. May throw Unsupported.
  std::function<std::unique_ptr<Operation>()> make{};
  std::optional<PlainFigures> plain{};  // Empty: it is measured beside compute.
  double host_bytes = 0;                // What this rank allocates on the host,
  double device_bytes = 0;              // and on its GPU.
  std::string skip_reason{};            // If not empty, it does not run.
  std::string warning{};                // If not empty, it is given when the case runs.
  bool moves_its_size = true;  // Whether a step is sure to deliver that many bytes to some rank.
  std::optional<Side> side{};  // This rank's, for who computes, in place of the operation's own.
};

// The refusal of a case whose buffers would not fit.
std::string too_large(const Label& label, double needed, const std::string& where,
                      double available);

// The `memory` column: "host", "cuda", or "cuda-host" where the halves of the ranks differ.
std::string memory_name(const GpuOptions& gpu, const Job& job);

// Whether MPI gets device pointers. `auto` gives them only where the MPI vouches for it, which
// Open MPI does for `basic` calls alone: not for nonblocking collectives or atomic one-sided ones.
// Throws UsageError if they are asked for, and the MPI says that it takes none.
bool goes_direct(const GpuOptions& gpu, const Job& job, bool basic);

}  // namespace overlap::micro
