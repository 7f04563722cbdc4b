#include "placement/bind/exports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "placement/bind/visible_gpus.hpp"

namespace overlap::placement {
namespace {

void export_threads(const RankPlan& plan, const support::Environment& inherited, Exports& exports) {
  std::vector<std::string> places;
  places.reserve(plan.places.size());
  for (const CpuSet& place : plan.places) {
    places.push_back(fmt::format("{{{}}}", fmt::join(place, ",")));
  }
  const std::string threads = std::to_string(places.size());
  const char* before = inherited("OMP_NUM_THREADS");
  const bool has_inner_levels = before && std::string_view{before}.starts_with(threads + ',');
  exports["OMP_NUM_THREADS"] = has_inner_levels ? before : threads;
  exports["OMP_PLACES"] = fmt::format("{}", fmt::join(places, ","));
  exports["OMP_PROC_BIND"] = "close";
  // In LLVM's and Intel's OpenMP, these override OMP_PLACES or take CPUs out of it.
  for (const char* rival : {"GOMP_CPU_AFFINITY", "KMP_AFFINITY", "KMP_HW_SUBSET"}) {
    exports[rival].reset();
  }
}

void export_gpu(const Gpu& own, const Gpus& visible, bool keep_peers,
                const support::Environment& inherited, Exports& exports) {
  if (visible.vendor == Vendor::kUnknown) {
    throw std::invalid_argument{"no GPU was found to tell the vendor from; add --gpu-vendor"};
  }
  std::string list = own.name;
  for (const Gpu& peer : visible.devices) {
    if (keep_peers && peer.name != own.name) list += ',' + peer.name;
  }
  const char* variable = visibility_variable(visible.vendor);
  exports[variable] = list;
  for (const char* upper : upper_visibility_variables(visible.vendor)) exports[upper].reset();
  // CUDA's own order is fastest first. An inherited list keeps the order that it was written for.
  if (visible.vendor == Vendor::kNvidia && !inherited(variable)) {
    exports["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  }
  if (keep_peers) exports.emplace("OVERLAP_GPU", "0");
}

}  // namespace

Exports rank_exports(const RankPlan& plan, int local_rank, const Gpus& visible,
                     bool keep_gpus_visible, const support::Environment& inherited) {
  Exports exports{{"LOCAL_RANK", std::to_string(local_rank)}, {"PROGRESS_CPUS", std::nullopt}};
  if (plan.progress_cpu) exports["PROGRESS_CPUS"] = std::to_string(*plan.progress_cpu);
  // Or MVAPICH 2 and 3 would bind the rank again in MPI_Init, and grant it no threads.
  exports["MV2_ENABLE_AFFINITY"] = exports["MVP_ENABLE_AFFINITY"] = "0";
  export_threads(plan, inherited, exports);
  if (plan.gpu) export_gpu(*plan.gpu, visible, keep_gpus_visible, inherited, exports);
  return exports;
}

}  // namespace overlap::placement
