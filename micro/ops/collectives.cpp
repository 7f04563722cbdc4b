// The collective operations. Rank 0 is the root, and a size is one rank's block.
#include "micro/cli/errors.hpp"
#include "micro/ops/elements.hpp"
#include "micro/ops/families.hpp"
#include "micro/ops/traffic.hpp"

// The body of Route::by_mpi. The arguments, which both forms share, may use `call`, `count` and
// `type`.
#define BY_MPI(Blocking, Nonblocking, ...)                                  \
  [=](const Call& call) {                                                   \
    [[maybe_unused]] const auto [type, count] = Elements{call.block_bytes}; \
    if (call.form == Form::blocking) {                                      \
      OVERLAP_CHECK(Blocking(__VA_ARGS__));                                 \
    } else {                                                                \
      OVERLAP_CHECK(Nonblocking(__VA_ARGS__, call.requests.slot()));        \
    }                                                                       \
  }

namespace overlap::micro {
namespace {

using gpu::Collectives;

constexpr int kRoot = 0;

std::size_t all(const Comm& comm) { return comm.size(); }
std::size_t at_root(const Comm& comm, std::size_t blocks) {
  return comm.rank() == kRoot ? blocks : 0;
}
Side root_is(Side side, const Comm& comm) {
  if (comm.rank() == kRoot) return side;
  return side == Side::sender ? Side::receiver : Side::sender;
}

// Every block that is received is this one of `rank`.
auto from(int rank, std::size_t block) {
  return [=](std::size_t) { return Origin{rank, block}; };
}
// Block i is this one of rank i.
auto from_each(std::size_t block) {
  return [=](std::size_t index) { return Origin{static_cast<int>(index), block}; };
}

// nccl-tests' definitions: the bytes that a bandwidth counts, and its factor to bus bandwidth.
enum class Volume { none, one_block, one_block_twice, all_blocks };

struct CollectiveRecord {
  std::string name;
  Volume volume;
  Route (*route)(const Comm&, std::size_t bytes);
};

const std::vector<CollectiveRecord> kCollectiveTable{
    {"allreduce", Volume::one_block_twice,
     [](const Comm& comm, std::size_t bytes) -> Route {
       return {.layout = {bytes, 1, 1},
               .origin = from(Origin::kSumOfAll, 0),
               .by_mpi = BY_MPI(MPI_Allreduce, MPI_Iallreduce, call.send, call.receive, count, type,
                                MPI_SUM, comm),
               .by_vendor = &Collectives::allreduce,
               .sums = true};
     }},
    {"bcast", Volume::one_block,
     [](const Comm& comm, std::size_t bytes) -> Route {
       const std::size_t sends = at_root(comm, 1);
       return {.layout = {bytes, sends, 1 - sends},
               .origin = from(kRoot, 0),
               .by_mpi = BY_MPI(MPI_Bcast, MPI_Ibcast, sends > 0 ? call.send : call.receive, count,
                                type, kRoot, comm),
               .by_vendor = &Collectives::broadcast,
               .side = root_is(Side::sender, comm)};
     }},
    {"reduce", Volume::one_block,
     [](const Comm& comm, std::size_t bytes) -> Route {
       return {.layout = {bytes, 1, at_root(comm, 1)},
               .origin = from(Origin::kSumOfAll, 0),
               .by_mpi = BY_MPI(MPI_Reduce, MPI_Ireduce, call.send, call.receive, count, type,
                                MPI_SUM, kRoot, comm),
               .by_vendor = &Collectives::reduce,
               .sums = true,
               .side = root_is(Side::receiver, comm)};
     }},
    {"gather", Volume::all_blocks,
     [](const Comm& comm, std::size_t bytes) -> Route {
       return {.layout = {bytes, 1, at_root(comm, all(comm))},
               .origin = from_each(0),
               .by_mpi = BY_MPI(MPI_Gather, MPI_Igather, call.send, count, type, call.receive,
                                count, type, kRoot, comm),
               .by_vendor = &Collectives::gather,
               .side = root_is(Side::receiver, comm)};
     }},
    {"scatter", Volume::all_blocks,
     [](const Comm& comm, std::size_t bytes) -> Route {
       return {.layout = {bytes, at_root(comm, all(comm)), 1},
               .origin = from(kRoot, comm.rank()),
               .by_mpi = BY_MPI(MPI_Scatter, MPI_Iscatter, call.send, count, type, call.receive,
                                count, type, kRoot, comm),
               .by_vendor = &Collectives::scatter,
               .side = root_is(Side::sender, comm)};
     }},
    {"allgather", Volume::all_blocks,
     [](const Comm& comm, std::size_t bytes) -> Route {
       return {.layout = {bytes, 1, all(comm)},
               .origin = from_each(0),
               .by_mpi = BY_MPI(MPI_Allgather, MPI_Iallgather, call.send, count, type, call.receive,
                                count, type, comm),
               .by_vendor = &Collectives::allgather};
     }},
    {"alltoall", Volume::all_blocks,
     [](const Comm& comm, std::size_t bytes) -> Route {
       return {.layout = {bytes, all(comm), all(comm)},
               .origin = from_each(comm.rank()),
               .by_mpi = BY_MPI(MPI_Alltoall, MPI_Ialltoall, call.send, count, type, call.receive,
                                count, type, comm),
               .by_vendor = &Collectives::alltoall};
     }},
    {"reduce_scatter", Volume::all_blocks,
     [](const Comm& comm, std::size_t bytes) -> Route {
       return {.layout = {bytes, all(comm), 1},
               .origin = from(Origin::kSumOfAll, comm.rank()),
               .by_mpi = BY_MPI(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, call.send,
                                call.receive, count, type, MPI_SUM, comm),
               .by_vendor = &Collectives::reduce_scatter,
               .sums = true};
     }},
    {"sendrecv", Volume::one_block,
     [](const Comm& comm, std::size_t bytes) -> Route {
       Route route = neighbour_route({(comm.rank() + 1) % comm.size()},
                                     {(comm.rank() + comm.size() - 1) % comm.size()}, bytes);
       route.by_vendor = &Collectives::sendrecv;
       return route;
     }},
    {"barrier", Volume::none,
     [](const Comm& comm, std::size_t /*bytes*/) -> Route {
       return {.layout = {}, .origin = {}, .by_mpi = BY_MPI(MPI_Barrier, MPI_Ibarrier, comm)};
     }},
};

PlainFigures figures_of(Volume volume, std::size_t size, double ranks) {
  const auto block = static_cast<double>(size);
  if (volume == Volume::one_block) return {.leg_bytes = block, .bus_factor = 1};
  const double remote = (ranks - 1) / ranks;
  if (volume == Volume::one_block_twice) return {.leg_bytes = block, .bus_factor = 2 * remote};
  return {.leg_bytes = ranks * block, .bus_factor = remote};
}

std::string library_name(const GpuOptions& gpu, const Job& job) {
  return !gpu.vendor_library ? "mpi" : job.gpu_vendor == "cuda" ? "nccl" : "rccl";
}

Case collective_case(const CollectiveRecord& record, const Options& options, const Job& job,
                     std::size_t size) {
  const Comm comm;
  const GpuOptions& gpu = options.gpu;
  Label label{.operation = record.name,
              .size_bytes = size,
              .variant = {{"library", library_name(gpu, job)}}};
  Leg leg{record.route(comm, size), options.blocking ? Form::blocking : Form::nonblocking};
  if (gpu.has_buffers() && size > 0) {
    label.memory = memory_name(gpu, job);
    leg.space = gpu.memory[0];
    if (gpu.vendor_library) {
      leg.carrier = Carrier::vendor;
    } else {
      leg.carrier =
          goes_direct(gpu, job, leg.form == Form::blocking) ? Carrier::mpi : Carrier::staged;
      label.variant["transfer"] = leg.carrier == Carrier::staged ? "staged" : "direct";
    }
  }

  Case planned = traffic_case(std::move(label), job, {leg});
  if (options.blocking) {
    planned.plain = figures_of(record.volume, size, comm.size());
  } else if (leg.route.side == Side::all && options.compute_on != Side::all) {
    planned.skip_reason =
        "every rank both sends and receives here; --compute-on needs an operation with a root";
  }
  if (gpu.vendor_library && leg.route.by_vendor == nullptr) {
    planned.skip_reason = "only MPI has this operation";
  }
  return planned;
}

}  // namespace

std::vector<std::string> collective_names() { return names_of(kCollectiveTable); }

std::vector<Case> plan_collectives(const Options& options, const Job& job) {
  if (options.gpu.vendor_library && job.gpus_shared) {
    throw UsageError{library_name(options.gpu, job) +
                     " needs a GPU for each rank, but some ranks share one; start no more ranks "
                     "on a node than it has GPUs"};
  }
  std::vector<Case> plan;
  for (const std::size_t index : options.operations) {
    const CollectiveRecord& record = kCollectiveTable[index];
    for (const std::size_t size :
         record.volume == Volume::none ? std::vector<std::size_t>{0} : options.sizes) {
      plan.push_back(collective_case(record, options, job, size));
    }
  }
  return plan;
}

}  // namespace overlap::micro
