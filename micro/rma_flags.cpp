#include "micro/rma_flags.hpp"

#include <fmt/format.h>

#include "micro/harness/accelerator.hpp"
#include "micro/harness/gpu_flags.hpp"
#include "micro/harness/parse.hpp"

namespace overlap::micro {
namespace {

std::string refuse_device(const GpuOptions& gpu, const Job& job, const RmaKind& kind,
                          WindowKind window) {
  const bool direct = goes_direct(gpu, job, !kind.atomic);
  if (window == WindowKind::allocate) return "MPI_Win_allocate gives host memory only";
  if (direct) return "";
  if (gpu.transfer == Transfer::staged) {
    return "a one-sided operation cannot be staged, since its target takes no part";
  }
  if (job.gpu_aware == false) return "a window on a GPU needs a GPU-aware MPI, and this one is not";
  return "this MPI does not vouch for this operation on GPU memory; --transfer direct tries it";
}

}  // namespace

Flags RmaChoices::flags(Options& options, const std::string& default_windows) {
  const Flags own{
      operation_flag(names_of(rma_kinds()), kinds),
      {"--window", "A,B", fmt::format("Kinds of window: {}", fmt::join(kWindowNames, ", ")),
       [this](const std::string& text) { windows = parse_choices(text, kWindowNames); },
       default_windows},
      size_flag(options, "8", sizeof(double)),
  };
  return joined({own, gpu_flags(options.gpu)});
}

std::vector<Experiment> RmaChoices::plan(const Options& options, const Job& job,
                                         Measure measure) const {
  std::vector<Experiment> plan;
  for (const std::size_t kind : kinds) {
    for (const std::size_t window : windows) {
      for (const std::size_t size : options.sizes) {
        plan.push_back(plan_case(options.gpu, job, rma_kinds()[kind],
                                 static_cast<WindowKind>(window), size, measure));
      }
    }
  }
  return plan;
}

Experiment RmaChoices::plan_case(const GpuOptions& gpu, const Job& job, const RmaKind& kind,
                                 WindowKind window, std::size_t size, Measure measure) const {
  const Place place = place_of(job, gpu.memory[0]);
  Experiment experiment{
      .label = {kind.name,
                size,
                memory_name(gpu, job),
                {{"window", kWindowNames[static_cast<std::size_t>(window)]},
                 {"ops_per_target", std::to_string(ops_per_target)},
                 {"compute_with", gpu.compute_with()}}},
      .skip_reason = kind.refuse(size),
      .measure = [=, &kind, this](Session& session, const Label& label) {
        measure(session, label,
                *kind.make({session.comm(), size, ops_per_target, window, one_way, place}));
      }};
  const double operations = static_cast<double>(job.ranks.size() - 1) * ops_per_target;
  (gpu.has_buffers() ? experiment.device_bytes : experiment.bytes_per_rank) =
      (1 + (kind.buffer_per_operation ? operations : 1)) * static_cast<double>(padded(size));
  if (!gpu.has_buffers()) return experiment;
  experiment.label.variant["transfer"] = gpu.transfer == Transfer::staged ? "staged" : "direct";
  if (experiment.skip_reason.empty())
    experiment.skip_reason = refuse_device(gpu, job, kind, window);
  return experiment;
}

}  // namespace overlap::micro
