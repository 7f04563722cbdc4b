#include "micro/cli/flags.hpp"

#include <fmt/format.h>

#include "micro/cli/errors.hpp"
#include "micro/cli/parse.hpp"

namespace overlap::micro {
namespace {

Space parse_space(Text letter) { return static_cast<Space>(parse_choice(letter, {"H", "D", "M"})); }

}  // namespace

Flags gpu_flags(GpuOptions& gpu) {
  return {
      {"-d,--device", "KIND", "Buffers on a GPU: cuda, rocm, or managed (of either vendor)",
       [&](Text text) {
         const std::size_t kind = parse_choice(text, {"cuda", "rocm", "managed"});
         if (kind < 2) gpu.vendor = static_cast<gpu::Vendor>(kind);
         gpu.memory.fill(kind < 2 ? Space::device : Space::managed);
       }},
      {"--transfer", "HOW",
       "For GPU buffers: direct (a GPU-aware MPI gets them), staged (through pinned host memory), "
       "or auto",
       [&](Text text) {
         gpu.transfer = static_cast<Transfer>(parse_choice(text, {"auto", "direct", "staged"}));
       },
       "auto"},
      {"--compute-with", "UNIT", "Where the compute runs: cpu or gpu",
       [&](Text text) {
         gpu.computes = parse_choice(text, {"cpu", "gpu"}) == 1;
       },
       "cpu"},
  };
}

Flags memory_arguments(GpuOptions& gpu) {
  // After -d managed, D is managed memory too.
  const auto device = std::make_shared<Space>();
  const auto space = [device](Text text) {
    const Space chosen = parse_space(text);
    return chosen == Space::device && *device == Space::managed ? Space::managed : chosen;
  };
  return {
      {"MEMORY0", "D|H|M", "Memory of rank 0 (of the lower half): device, host or managed",
       [&gpu, device, space](Text text) {
         *device = gpu.memory[0];
         gpu.memory.fill(space(text));
       }},
      {"MEMORY1", "D|H|M", "Memory of rank 1 (of the upper half) [the same]",
       [&gpu, space](Text text) { gpu.memory[1] = space(text); }},
  };
}

Flag library_flag(GpuOptions& gpu) {
  const auto set = [&](Text text) {
    const std::size_t library = parse_choice(text, {"nccl", "rccl", "mpi"});
    if (library == 2) return;
    const auto vendor = static_cast<gpu::Vendor>(library);
    if (gpu.vendor.value_or(vendor) != vendor) {
      throw UsageError{fmt::format("{} works on {} memory, but -d says {}", text,
                                   gpu::name_of(vendor), gpu::name_of(*gpu.vendor))};
    }
    if (gpu.transfer == Transfer::staged) {
      throw UsageError{fmt::format("{} takes device memory itself; leave out --transfer", text)};
    }
    gpu.vendor = vendor;
    gpu.vendor_library = true;
    if (!gpu.has_buffers()) gpu.memory.fill(Space::device);
  };
  return {"--library", "NAME", "Who communicates: mpi, or nccl or rccl on GPU buffers", set, "mpi"};
}

}  // namespace overlap::micro
