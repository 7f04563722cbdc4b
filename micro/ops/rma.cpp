// The one-sided operations.
#include "micro/ops/families.hpp"
#include "micro/ops/rma_reads.hpp"
#include "micro/ops/rma_writes.hpp"

namespace overlap::micro {
namespace {

struct RmaRecord {
  std::string name;
  std::unique_ptr<Operation> (*make)(const RmaCase&);
  std::string (*refuse)(std::size_t size_bytes);  // Why it cannot have this size, or nothing.
  Ending ending = Ending::flush_all;
  Slots slots = Slots::one;
  bool fetches = true;  // Each operation has a result buffer at the origin.
  bool atomic = true;   // Of the accumulate family.
};

template <class T>
std::unique_ptr<Operation> make_rma(const RmaCase& c) {
  return std::make_unique<T>(c);
}

const std::vector<RmaRecord> kRmaTable{
    {.name = "get_accumulate",
     .make = make_rma<GetAccumulate>,
     .refuse = whole_doubles,
     .ending = Ending::flush_local_all},
    {.name = "rget_accumulate",
     .make = make_rma<RgetAccumulate>,
     .refuse = whole_doubles,
     .ending = Ending::requests},
    {.name = "accumulate", .make = make_rma<Accumulate>, .refuse = whole_doubles, .fetches = false},
    {.name = "fetch_and_op",
     .make = make_rma<FetchAndOp>,
     .refuse = one_double,
     .slots = Slots::per_origin},
    {.name = "put",
     .make = make_rma<Put>,
     .refuse = any_size,
     .slots = Slots::per_operation,
     .fetches = false,
     .atomic = false},
    {.name = "get",
     .make = make_rma<Get>,
     .refuse = any_size,
     .ending = Ending::flush_local_all,
     .atomic = false},
    {.name = "rput",
     .make = make_rma<Rput>,
     .refuse = any_size,
     .ending = Ending::requests,
     .slots = Slots::per_operation,
     .fetches = false,
     .atomic = false},
    {.name = "rget",
     .make = make_rma<Rget>,
     .refuse = any_size,
     .ending = Ending::requests,
     .atomic = false},
};

std::string refuse_device(const GpuOptions& gpu, const Job& job, const RmaRecord& record,
                          WindowKind window) {
  const bool direct = goes_direct(gpu, job, !record.atomic);
  if (window == WindowKind::allocate) return "MPI_Win_allocate gives host memory only";
  if (direct) return "";
  if (gpu.transfer == Transfer::staged) {
    return "a one-sided operation cannot be staged, since its target takes no part";
  }
  if (job.gpu_aware == false) return "a window on a GPU needs a GPU-aware MPI, and this one is not";
  return "this MPI does not vouch for this operation on GPU memory; --transfer direct tries it";
}

std::string refuse_size(const RmaRecord& record, const RmaCase& rma) {
  if (rma.run_bytes > 0 && record.refuse == one_double)
    return "this operation takes no vector datatype, so --layout must be contiguous";
  if (std::string reason = record.refuse(rma.size_bytes); !reason.empty()) return reason;
  if (record.atomic && rma.run_bytes % sizeof(double) != 0) {
    return "this operation works on doubles, so --block must be a multiple of 8 bytes";
  }
  return whole_runs(rma.size_bytes, rma.run_bytes);
}

Case rma_case(const RmaRecord& record, const Options& options, const Job& job, std::size_t window,
              std::size_t size, Ending ending) {
  const GpuOptions& gpu = options.gpu;
  Label label{record.name,
              size,
              memory_name(gpu, job),
              {{"window", kWindowNames[window]},
               {"ops_per_target", std::to_string(options.ops_per_target)}}};
  const RmaCase rma{Comm{},
                    size,
                    options.ops_per_target,
                    static_cast<WindowKind>(window),
                    record.slots,
                    options.compute_on != Side::all,
                    place_of(job, gpu.memory[0]),
                    choose_layout(options, label),
                    ending};
  Case planned{.label = std::move(label),
               .make = [&record, rma] { return record.make(rma); },
               .skip_reason = refuse_size(record, rma)};
  const bool buffer_each = record.fetches || record.slots == Slots::per_operation;
  (gpu.has_buffers() ? planned.device_bytes : planned.host_bytes) =
      (1 + (buffer_each ? (rma.comm.size() - 1.0) * rma.ops_per_target : 1)) *
      static_cast<double>(padded(rma.extent()));
  if (!gpu.has_buffers()) return planned;
  planned.label.variant["transfer"] = gpu.transfer == Transfer::staged ? "staged" : "direct";
  if (planned.skip_reason.empty()) {
    planned.skip_reason = refuse_device(gpu, job, record, rma.window);
  }
  return planned;
}

}  // namespace

std::vector<std::string> rma_names() { return names_of(kRmaTable); }

Case named_rma_case(const std::string& name, const Options& options, const Job& job,
                    Ending ending) {
  return rma_case(record_named(kRmaTable, name), options, job, options.windows.at(0),
                  options.sizes.at(0), ending);
}

std::vector<Case> plan_rma(const Options& options, const Job& job) {
  std::vector<Case> plan;
  for (const std::size_t index : options.operations) {
    for (const std::size_t window : options.windows) {
      for (const std::size_t size : options.sizes) {
        const RmaRecord& record = kRmaTable[index];
        plan.push_back(rma_case(record, options, job, window, size, record.ending));
      }
    }
  }
  return plan;
}

}  // namespace overlap::micro
