#include "micro/ops/collectives.hpp"

#include "micro/ops/elements.hpp"
#include "micro/ops/pt2pt.hpp"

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

Route bcast(const Comm& comm, std::size_t bytes) {
  const std::size_t sends = at_root(comm, 1);
  return {.layout = {bytes, sends, 1 - sends},
          .origin = from(kRoot, 0),
          .by_mpi = BY_MPI(MPI_Bcast, MPI_Ibcast, sends > 0 ? call.send : call.receive, count, type,
                           kRoot, comm),
          .by_vendor = &Collectives::broadcast,
          .side = root_is(Side::sender, comm)};
}

Route reduce(const Comm& comm, std::size_t bytes) {
  return {.layout = {bytes, 1, at_root(comm, 1)},
          .origin = from(Origin::kSumOfAll, 0),
          .by_mpi = BY_MPI(MPI_Reduce, MPI_Ireduce, call.send, call.receive, count, type, MPI_SUM,
                           kRoot, comm),
          .by_vendor = &Collectives::reduce,
          .sums = true,
          .side = root_is(Side::receiver, comm)};
}

Route allreduce(const Comm& comm, std::size_t bytes) {
  return {.layout = {bytes, 1, 1},
          .origin = from(Origin::kSumOfAll, 0),
          .by_mpi = BY_MPI(MPI_Allreduce, MPI_Iallreduce, call.send, call.receive, count, type,
                           MPI_SUM, comm),
          .by_vendor = &Collectives::allreduce,
          .sums = true};
}

Route gather(const Comm& comm, std::size_t bytes) {
  return {.layout = {bytes, 1, at_root(comm, all(comm))},
          .origin = from_each(0),
          .by_mpi = BY_MPI(MPI_Gather, MPI_Igather, call.send, count, type, call.receive, count,
                           type, kRoot, comm),
          .by_vendor = &Collectives::gather,
          .side = root_is(Side::receiver, comm)};
}

Route scatter(const Comm& comm, std::size_t bytes) {
  return {.layout = {bytes, at_root(comm, all(comm)), 1},
          .origin = from(kRoot, comm.rank()),
          .by_mpi = BY_MPI(MPI_Scatter, MPI_Iscatter, call.send, count, type, call.receive, count,
                           type, kRoot, comm),
          .by_vendor = &Collectives::scatter,
          .side = root_is(Side::sender, comm)};
}

Route allgather(const Comm& comm, std::size_t bytes) {
  return {.layout = {bytes, 1, all(comm)},
          .origin = from_each(0),
          .by_mpi = BY_MPI(MPI_Allgather, MPI_Iallgather, call.send, count, type, call.receive,
                           count, type, comm),
          .by_vendor = &Collectives::allgather};
}

Route alltoall(const Comm& comm, std::size_t bytes) {
  return {.layout = {bytes, all(comm), all(comm)},
          .origin = from_each(comm.rank()),
          .by_mpi = BY_MPI(MPI_Alltoall, MPI_Ialltoall, call.send, count, type, call.receive, count,
                           type, comm),
          .by_vendor = &Collectives::alltoall};
}

Route reduce_scatter(const Comm& comm, std::size_t bytes) {
  return {.layout = {bytes, all(comm), 1},
          .origin = from(Origin::kSumOfAll, comm.rank()),
          .by_mpi = BY_MPI(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, call.send,
                           call.receive, count, type, MPI_SUM, comm),
          .by_vendor = &Collectives::reduce_scatter,
          .sums = true};
}

Route barrier(const Comm& comm, std::size_t /*bytes*/) {
  return {.layout = {}, .origin = {}, .by_mpi = BY_MPI(MPI_Barrier, MPI_Ibarrier, comm)};
}

Route sendrecv(const Comm& comm, std::size_t bytes) {
  Route route = neighbour_route({(comm.rank() + 1) % comm.size()},
                                {(comm.rank() + comm.size() - 1) % comm.size()}, bytes);
  route.by_vendor = &Collectives::sendrecv;
  return route;
}

}  // namespace

const std::vector<CollectiveKind>& collective_kinds() {
  using Volume = CollectiveKind::Volume;
  static const std::vector<CollectiveKind> kinds{
      {"allreduce", allreduce, Volume::one_block_twice},
      {"bcast", bcast, Volume::one_block, true},
      {"reduce", reduce, Volume::one_block, true},
      {"gather", gather, Volume::all_blocks, true},
      {"scatter", scatter, Volume::all_blocks, true},
      {"allgather", allgather, Volume::all_blocks},
      {"alltoall", alltoall, Volume::all_blocks},
      {"reduce_scatter", reduce_scatter, Volume::all_blocks},
      {"sendrecv", sendrecv, Volume::one_block},
      {"barrier", barrier, Volume::none},
  };
  return kinds;
}

}  // namespace overlap::micro
