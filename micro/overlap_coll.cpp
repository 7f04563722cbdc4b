#include "micro/harness/errors.hpp"
#include "micro/harness/gpu_flags.hpp"
#include "micro/harness/report/sweep_table.hpp"
#include "micro/ops/collectives.hpp"
#include "micro/ops/elements.hpp"
#include "micro/ops/traffic.hpp"

namespace overlap::micro {
namespace {

class Coll {
 public:
  Options options;

  Flags flags() {
    const Flags own{
        operation_flag(names_of(collective_kinds()), kinds_),
        size_flag(options, "8:1M", sizeof(double)),
        {"--blocking", "", "Plain latency and bandwidth of the blocking call, not an overlap sweep",
         [this](const std::string&) { blocking_ = true; }},
    };
    return joined({own, sweep_flags(options), gpu_flags(options.gpu), {library_flag(options.gpu)}});
  }

  [[nodiscard]] bool blocking() const { return blocking_; }

  [[nodiscard]] std::vector<Experiment> plan(const Job& job) const {
    if (options.gpu.vendor_library && job.gpus_shared) {
      throw UsageError{library(job) +
                       " needs a GPU for each rank, but some ranks share one; start no more ranks "
                       "on a node than it has GPUs"};
    }
    std::vector<Experiment> cases;
    for (const std::size_t index : kinds_) {
      const CollectiveKind& kind = collective_kinds()[index];
      const bool has_data = kind.volume != CollectiveKind::Volume::none;
      for (const std::size_t size : has_data ? options.sizes : std::vector<std::size_t>{0}) {
        cases.push_back(plan_case(job, kind, size));
      }
    }
    return cases;
  }

 private:
  [[nodiscard]] std::string library(const Job& job) const {
    return !options.gpu.vendor_library ? "mpi" : job.gpu_vendor == "cuda" ? "nccl" : "rccl";
  }

  [[nodiscard]] Experiment plan_case(const Job& job, const CollectiveKind& kind,
                                     std::size_t size) const {
    const Comm comm;
    const GpuOptions& gpu = options.gpu;
    Label label{.operation = kind.name, .size_bytes = size, .variant = {{"library", library(job)}}};
    Leg leg{kind.route(comm, size), blocking_ ? Form::blocking : Form::nonblocking};
    if (gpu.has_buffers() && size > 0) {
      label.memory = memory_name(gpu, job);
      leg.space = gpu.memory[0];
      if (gpu.vendor_library) {
        leg.carrier = Carrier::vendor;
      } else {
        leg.carrier = goes_direct(gpu, job, blocking_) ? Carrier::mpi : Carrier::staged;
        label.variant["transfer"] = leg.carrier == Carrier::staged ? "staged" : "direct";
      }
    }

    std::optional<PlainFigures> plain;
    if (blocking_) {
      plain = {.leg_bytes = kind.blocks(comm.size()) * static_cast<double>(size),
               .bus_factor = kind.bus_factor(comm.size())};
    }
    Experiment experiment = traffic_case(std::move(label), options, {leg}, plain);
    experiment.skip_reason = refusal(kind, leg.route);
    return experiment;
  }

  [[nodiscard]] std::string refusal(const CollectiveKind& kind, const Route& route) const {
    if (options.gpu.vendor_library && route.by_vendor == nullptr) {
      return "only MPI has this operation";
    }
    if (!blocking_ && !kind.rooted && options.compute_on != Side::all) {
      return "every rank both sends and receives here; --compute-on needs an operation with a root";
    }
    const std::size_t size = route.layout.block_bytes;
    return route.sums ? whole_doubles(size) : any_size(size);
  }

  std::vector<std::size_t> kinds_;
  bool blocking_ = false;
};

}  // namespace
}  // namespace overlap::micro

int main(int argc, char** argv) {
  using namespace overlap::micro;
  Coll coll;
  return run_benchmark(
      argc, argv, coll.options,
      {.name = "overlap_coll",
       .about = "Measures collectives of MPI, NCCL or RCCL: how far they overlap computation, or "
                "their plain latency and bus bandwidth. A size is one rank's block.",
       .least_ranks = 1,
       .flags = coll.flags(),
       .reporters = {{"table", sweep_table}},
       .plan = [&](const Job& job) { return coll.plan(job); },
       .only_plain = [&] { return coll.blocking(); }});
}
