// The collective operations. Rank 0 is the root, and a size is one rank's block.
#include <fmt/format.h>

#include "micro/cli/errors.hpp"
#include "micro/ops/cartesian.hpp"
#include "micro/ops/elements.hpp"
#include "micro/ops/families.hpp"
#include "micro/ops/traffic.hpp"

// Route::by_mpi and Route::persistent_call. The arguments, which all forms share, may use `call`,
// `count` and `type`.
#define BY_MPI(Blocking, Nonblocking, ...)                                                \
  .by_mpi =                                                                               \
      [=](const Call& call) {                                                             \
        [[maybe_unused]] const auto [type, count] = call.block;                           \
        if (call.form == Form::blocking) {                                                \
          OVERLAP_CHECK(MPI_##Blocking(__VA_ARGS__));                                     \
        } else if (call.form == Form::nonblocking) {                                      \
          OVERLAP_CHECK(MPI_##Nonblocking(__VA_ARGS__, call.requests.slot()));            \
        } else if (const int result = persistent_form(MPI_##Blocking, #Blocking "_init")( \
                       __VA_ARGS__, MPI_INFO_NULL, call.requests.slot());                 \
                   result != MPI_SUCCESS) {                                               \
          throw_mpi_error(result, "MPI_" #Blocking "_init");                              \
        }                                                                                 \
      },                                                                                  \
  .persistent_call = #Blocking "_init"

namespace overlap::micro {
namespace {

using gpu::Collectives;

constexpr int kRoot = 0;

template <class... Parameters>
auto persistent_form(int (* /*blocking*/)(Parameters...), const char* name) {
  return reinterpret_cast<int (*)(Parameters..., MPI_Info, MPI_Request*)>(find_call(name));
}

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
// `neighbours` is ours: a block for each, all of which cross the bus.
enum class Volume { none, one_block, one_block_twice, all_blocks, neighbours };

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
               BY_MPI(Allreduce, Iallreduce, call.send, call.receive, count, type, MPI_SUM, comm),
               .by_vendor = &Collectives::allreduce,
               .sums = true};
     }},
    {"bcast", Volume::one_block,
     [](const Comm& comm, std::size_t bytes) -> Route {
       const std::size_t sends = at_root(comm, 1);
       return {
           .layout = {bytes, sends, 1 - sends},
           .origin = from(kRoot, 0),
           BY_MPI(Bcast, Ibcast, sends > 0 ? call.send : call.receive, count, type, kRoot, comm),
           .by_vendor = &Collectives::broadcast,
           .side = root_is(Side::sender, comm)};
     }},
    {"reduce", Volume::one_block,
     [](const Comm& comm, std::size_t bytes) -> Route {
       return {.layout = {bytes, 1, at_root(comm, 1)},
               .origin = from(Origin::kSumOfAll, 0),
               BY_MPI(Reduce, Ireduce, call.send, call.receive, count, type, MPI_SUM, kRoot, comm),
               .by_vendor = &Collectives::reduce,
               .sums = true,
               .side = root_is(Side::receiver, comm)};
     }},
    {"gather", Volume::all_blocks,
     [](const Comm& comm, std::size_t bytes) -> Route {
       return {
           .layout = {bytes, 1, at_root(comm, all(comm))},
           .origin = from_each(0),
           BY_MPI(Gather, Igather, call.send, count, type, call.receive, count, type, kRoot, comm),
           .by_vendor = &Collectives::gather,
           .side = root_is(Side::receiver, comm)};
     }},
    {"scatter", Volume::all_blocks,
     [](const Comm& comm, std::size_t bytes) -> Route {
       return {.layout = {bytes, at_root(comm, all(comm)), 1},
               .origin = from(kRoot, comm.rank()),
               BY_MPI(Scatter, Iscatter, call.send, count, type, call.receive, count, type, kRoot,
                      comm),
               .by_vendor = &Collectives::scatter,
               .side = root_is(Side::sender, comm)};
     }},
    {"allgather", Volume::all_blocks,
     [](const Comm& comm, std::size_t bytes) -> Route {
       return {
           .layout = {bytes, 1, all(comm)},
           .origin = from_each(0),
           BY_MPI(Allgather, Iallgather, call.send, count, type, call.receive, count, type, comm),
           .by_vendor = &Collectives::allgather};
     }},
    {"alltoall", Volume::all_blocks,
     [](const Comm& comm, std::size_t bytes) -> Route {
       return {.layout = {bytes, all(comm), all(comm)},
               .origin = from_each(comm.rank()),
               BY_MPI(Alltoall, Ialltoall, call.send, count, type, call.receive, count, type, comm),
               .by_vendor = &Collectives::alltoall};
     }},
    {"reduce_scatter", Volume::all_blocks,
     [](const Comm& comm, std::size_t bytes) -> Route {
       return {.layout = {bytes, all(comm), 1},
               .origin = from(Origin::kSumOfAll, comm.rank()),
               BY_MPI(Reduce_scatter_block, Ireduce_scatter_block, call.send, call.receive, count,
                      type, MPI_SUM, comm),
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
    {"neighbor_alltoall", Volume::neighbours,
     [](const Comm& comm, std::size_t bytes) -> Route {
       const auto grid = std::make_shared<Cartesian>(comm);
       return {.layout = {bytes, Cartesian::kSides, Cartesian::kSides},
               .origin =
                   [grid](std::size_t side) {
                     return Origin{grid->neighbour(side).value_or(Origin::kNobody), side ^ 1};
                   },
               BY_MPI(Neighbor_alltoall, Ineighbor_alltoall, call.send, count, type, call.receive,
                      count, type, grid->comm())};
     }},
    {"barrier", Volume::none,
     [](const Comm& comm, std::size_t /*bytes*/) -> Route {
       return {.layout = {}, .origin = {}, BY_MPI(Barrier, Ibarrier, comm)};
     }},
};

PlainFigures figures_of(Volume volume, const Route& route, double ranks) {
  const auto block = static_cast<double>(route.layout.block_bytes);
  const double remote = (ranks - 1) / ranks;
  double received = 0;
  for (std::size_t i = 0; i < route.layout.receive_blocks; ++i) {
    if (route.origin(i).rank != Origin::kNobody) received += block;
  }
  // A lone rank at most copies to itself, and nothing crosses a bus.
  if (ranks == 1) return {.leg_bytes = received};
  if (volume == Volume::neighbours) return {.leg_bytes = received, .bus_factor = 1};
  if (volume == Volume::one_block) return {.leg_bytes = block, .bus_factor = 1};
  if (volume == Volume::one_block_twice) return {.leg_bytes = block, .bus_factor = 2 * remote};
  return {.leg_bytes = ranks * block, .bus_factor = remote};
}

std::string lone_rank_warning(const std::string& name, const PlainFigures& figures) {
  if (figures.leg_bytes == 0) {
    return fmt::format("On one rank, {} moves no data, so it has no bandwidth.", name);
  }
  return "On one rank, a bandwidth is that of a local copy, and there is no bus bandwidth.";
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
  if (options.persistent) {
    leg.form = Form::persistent;
    label.variant["persistent"] = "yes";
  }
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
    planned.plain = figures_of(record.volume, leg.route, comm.size());
    if (comm.size() == 1 && size > 0)
      planned.warning = lone_rank_warning(record.name, *planned.plain);
  } else if (leg.route.side == Side::all && options.compute_on != Side::all) {
    planned.skip_reason =
        "every rank both sends and receives here; --compute-on needs an operation with a root";
  }
  if (gpu.vendor_library && leg.route.by_vendor == nullptr) {
    planned.skip_reason = "only MPI has this operation";
  }
  if (const char* call = leg.route.persistent_call;
      options.persistent && call != nullptr && find_call(call) == nullptr) {
    planned.skip_reason = fmt::format("{} lacks MPI_{}: persistent collectives came with MPI 4",
                                      job.mpi_version, call);
  }
  return planned;
}

}  // namespace

std::vector<std::string> collective_names() { return names_of(kCollectiveTable); }

Case named_collective_case(const std::string& name, const Options& options, const Job& job) {
  return collective_case(record_named(kCollectiveTable, name), options, job, options.sizes.at(0));
}

std::vector<Case> plan_collectives(const Options& options, const Job& job) {
  if (options.gpu.vendor_library && job.gpus_shared) {
    throw UsageError{library_name(options.gpu, job) +
                     " needs a GPU for each rank, but some ranks share one; start no more ranks "
                     "on a node than it has GPUs"};
  }
  if (options.gpu.vendor_library && options.persistent) {
    throw UsageError{"--persistent needs --library mpi"};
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
