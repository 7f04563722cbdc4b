// The choices that overlap_rma and overlap_passive share, and the cases that follow from them.
#pragma once

#include "micro/harness/program.hpp"
#include "micro/ops/rma.hpp"

namespace overlap::micro {

struct RmaChoices {
  using Measure = void (*)(Session&, const Label&, Operation&);

  std::vector<std::size_t> kinds;    // Indices into rma_kinds().
  std::vector<std::size_t> windows;  // WindowKind values.
  int ops_per_target = 1;
  bool one_way = false;

  // --op, --window, -m, and those for a GPU.
  Flags flags(Options& options, const std::string& default_windows);
  [[nodiscard]] std::vector<Experiment> plan(const Options& options, const Job& job,
                                             Measure measure) const;

 private:
  [[nodiscard]] Experiment plan_case(const GpuOptions& gpu, const Job& job, const RmaKind& kind,
                                     WindowKind window, std::size_t size, Measure measure) const;
};

}  // namespace overlap::micro
