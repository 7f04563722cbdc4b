// What the command line asks for.
#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "gpu/runtime.hpp"
#include "micro/cli/mode.hpp"
#include "micro/cli/parse.hpp"

namespace overlap::micro {

enum class ComputeKind { arithmetic, memory };
inline const std::vector<std::string> kComputeKindNames{"arithmetic", "memory"};

enum class WindowKind { create, allocate, dynamic };
inline const std::vector<std::string> kWindowNames{"create", "allocate", "dynamic"};

enum class Side { all, sender, receiver };
inline const std::vector<std::string> kSideNames{"all", "sender", "receiver"};

enum class Start { barrier, clock };
inline const std::vector<std::string> kStartNames{"barrier", "clock"};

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
  [[nodiscard]] bool required() const { return vendor || has_buffers() || computes; }
};

struct Options {
  std::vector<std::size_t> operations;  // Indices into the family's table.
  std::vector<std::size_t> sizes;
  std::vector<std::size_t> windows;  // WindowKind values.
  int ops_per_target = 1;
  std::size_t messages_in_flight = 1;
  bool persistent = false;
  bool blocking = false;
  bool strided = false;
  std::optional<std::size_t> block_bytes;  // Empty: the default for each size.
  std::optional<int> partitions;
  std::optional<std::string> pattern;  // The path of a user's operation.

  std::vector<Amount> compute;
  std::chrono::nanoseconds partner_compute{};  // In overlap_waits, at least.
  ComputeKind compute_kind = ComputeKind::arithmetic;
  std::chrono::nanoseconds test_every{};
  std::vector<Mode> modes{Mode::none, Mode::progress, Mode::offloaded};
  Side compute_on = Side::all;
  Start start = Start::barrier;
  std::optional<long> samples;  // Empty: the sampler decides.
  long warmups = 10;
  double max_time_s = 240;
  std::optional<ThreadLevel> thread_level;  // Empty: the lowest that serves.
  std::string format = "table";
  std::optional<std::string> output;
  std::optional<int> declared_ranks_per_node;
  GpuOptions gpu;
};

}  // namespace overlap::micro
