#include "micro/ops/pt2pt.hpp"

#include "micro/ops/elements.hpp"

namespace overlap::micro {
namespace {

// The tag is the block's number, since both neighbours in a ring of two are the same rank.
void post_blocks(const Call& call, const std::vector<int>& to, const std::vector<int>& from) {
  const Elements block{call.block_bytes};
  const bool persistent = call.form == Form::persistent;
  for (int i = 0; i < std::ssize(from); ++i) {
    std::byte* data = call.receive + i * call.block_bytes;
    MPI_Request* request = call.requests.slot();
    if (persistent) {
      OVERLAP_CHECK(
          MPI_Recv_init(data, block.count, block.type, from[i], i, MPI_COMM_WORLD, request));
    } else {
      OVERLAP_CHECK(MPI_Irecv(data, block.count, block.type, from[i], i, MPI_COMM_WORLD, request));
    }
  }
  for (int i = 0; i < std::ssize(to); ++i) {
    const std::byte* data = call.send + i * call.block_bytes;
    MPI_Request* request = call.requests.slot();
    if (persistent) {
      OVERLAP_CHECK(
          MPI_Send_init(data, block.count, block.type, to[i], i, MPI_COMM_WORLD, request));
    } else {
      OVERLAP_CHECK(MPI_Isend(data, block.count, block.type, to[i], i, MPI_COMM_WORLD, request));
    }
  }
}

std::vector<int> partner(const Comm& comm) {
  const int half = comm.size() / 2;
  if (comm.rank() >= 2 * half) return {};
  return {(comm.rank() + half) % (2 * half)};
}

Route one_way(const Comm& comm, bool sends, std::size_t bytes, std::size_t messages) {
  Route route = sends ? neighbour_route(partner(comm), {}, bytes, messages)
                      : neighbour_route({}, partner(comm), bytes, messages);
  route.side = sends ? Side::sender : Side::receiver;
  return route;
}

Route upwards(const Comm& comm, std::size_t bytes, std::size_t messages) {
  return one_way(comm, !in_upper_half(comm), bytes, messages);
}

Route both_ways(const Comm& comm, std::size_t bytes, std::size_t messages) {
  return neighbour_route(partner(comm), partner(comm), bytes, messages);
}

Route halo(const Comm& comm, std::size_t bytes, std::size_t messages) {
  const int left = (comm.rank() + comm.size() - 1) % comm.size();
  const int right = (comm.rank() + 1) % comm.size();
  return neighbour_route({right, left}, {left, right}, bytes, messages);
}

}  // namespace

Route neighbour_route(const std::vector<int>& to, const std::vector<int>& from, std::size_t bytes,
                      std::size_t messages) {
  return {.layout = {bytes, to.size(), from.size(), messages},
          .origin =
              [from](std::size_t block) {
                return Origin{from[block % from.size()], block};
              },
          .by_mpi = [to, from](const Call& call) { post_blocks(call, to, from); }};
}

Route reply_route(const Comm& comm, std::size_t bytes) {
  return one_way(comm, in_upper_half(comm), bytes, 1);
}

Route ping_pong_route(const Comm& comm, std::size_t bytes) {
  Route route = both_ways(comm, bytes, 1);
  if (partner(comm).empty()) return route;
  route.by_mpi = [peer = partner(comm).front(), first = !in_upper_half(comm),
                  block = Elements{bytes}](const Call& call) {
    if (first) OVERLAP_CHECK(MPI_Send(call.send, block.count, block.type, peer, 0, MPI_COMM_WORLD));
    OVERLAP_CHECK(MPI_Recv(call.receive, block.count, block.type, peer, 0, MPI_COMM_WORLD,
                           MPI_STATUS_IGNORE));
    if (first) return;
    OVERLAP_CHECK(MPI_Send(call.send, block.count, block.type, peer, 0, MPI_COMM_WORLD));
  };
  return route;
}

const std::vector<Pt2ptKind>& pt2pt_kinds() {
  using Reply = Pt2ptKind::Reply;
  static const std::vector<Pt2ptKind> kinds{
      {.name = "exchange", .route = both_ways},
      {.name = "send", .route = upwards, .one_way = true},
      {.name = "halo", .route = halo, .paired = false},
      {.name = "latency",
       .route = upwards,
       .reply = Reply::same_size,
       .plain = PlainFigures{.in_batches = true, .legs = 2, .leg_bytes = 1}},
      {.name = "bandwidth",
       .route = upwards,
       .reply = Reply::acknowledgement,
       .plain = PlainFigures{.in_batches = true, .latency = false, .leg_bytes = 1}},
      {.name = "bibandwidth",
       .route = both_ways,
       .plain = PlainFigures{.in_batches = true, .latency = false, .leg_bytes = 2}},
  };
  return kinds;
}

}  // namespace overlap::micro
