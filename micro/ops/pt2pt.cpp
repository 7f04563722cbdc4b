// The two-sided operations.
#include <fmt/format.h>

#include <algorithm>

#include "micro/cli/errors.hpp"
#include "micro/ops/elements.hpp"
#include "micro/ops/families.hpp"
#include "micro/ops/pairs.hpp"

namespace overlap::micro {
namespace {

constexpr std::size_t kAcknowledgementBytes = 4;  // As in osu_bw.
constexpr int kDefaultPartitions = 8;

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

Route reply_route(const Comm& comm, std::size_t bytes) {
  return one_way(comm, in_upper_half(comm), bytes, 1);
}

// A message and a reply of its size, by blocking calls with nothing between them. It cannot be
// sliced, and has no other form.
Route ping_pong_route(const Comm& comm, std::size_t bytes) {
  Route route = both_ways(comm, bytes, 1);
  if (partner(comm).empty()) return route;
  route.by_mpi = [peer = partner(comm).front(), first = !in_upper_half(comm)](const Call& call) {
    const Elements& block = call.block;
    if (first) OVERLAP_CHECK(MPI_Send(call.send, block.count, block.type, peer, 0, MPI_COMM_WORLD));
    OVERLAP_CHECK(MPI_Recv(call.receive, block.count, block.type, peer, 0, MPI_COMM_WORLD,
                           MPI_STATUS_IGNORE));
    if (first) return;
    OVERLAP_CHECK(MPI_Send(call.send, block.count, block.type, peer, 0, MPI_COMM_WORLD));
  };
  return route;
}

// What the upper half sends once it has received.
enum class Reply { none, same_size, acknowledgement };

struct Pt2ptRecord {
  std::string name;
  Route (*route)(const Comm&, std::size_t bytes, std::size_t messages);
  bool paired = true;
  Reply reply = Reply::none;
  // Empty for an overlap sweep. Its `leg_bytes` are for one message of one byte.
  std::optional<PlainFigures> plain{};
  bool partitioned = false;
};

const std::vector<Pt2ptRecord> kPt2ptTable{
    {.name = "exchange", .route = both_ways},
    {.name = "send", .route = upwards},
    {.name = "halo", .route = halo, .paired = false},
    {.name = "partitioned", .route = upwards, .partitioned = true},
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

std::vector<Leg> with_reply(const Leg& out, Reply reply) {
  const Comm comm;
  const std::size_t size = out.route.layout.block_bytes;
  if (reply == Reply::none) return {out};
  if (reply == Reply::acknowledgement) return {out, {reply_route(comm, kAcknowledgementBytes)}};
  const bool blocking = out.carrier == Carrier::mpi && out.form != Form::persistent;
  Leg leg = out;
  leg.route = blocking ? ping_pong_route(comm, size) : reply_route(comm, size);
  leg.route.layout.run_bytes = out.route.layout.run_bytes;
  if (!blocking) return {out, leg};
  leg.form = Form::blocking;
  return {leg};
}

Case pt2pt_case(const Pt2ptRecord& record, const Options& options, const Job& job,
                std::size_t size) {
  const Comm comm;
  const GpuOptions& gpu = options.gpu;
  const bool staged = gpu.has_buffers() && !goes_direct(gpu, job, !record.partitioned);
  const bool windowed = record.plain && !record.plain->latency;
  const std::size_t messages = windowed ? options.messages_in_flight : 1;
  Label label{record.name,
              size,
              memory_name(gpu, job),
              {{"persistent", options.persistent || record.partitioned ? "yes" : "no"}}};
  if (gpu.has_buffers()) label.variant["transfer"] = staged ? "staged" : "direct";
  if (windowed) label.variant["messages_in_flight"] = std::to_string(messages);

  Leg out{record.route(comm, size, messages),
          options.persistent ? Form::persistent : Form::nonblocking,
          gpu.memory[in_upper_half(comm) ? 1 : 0], staged ? Carrier::staged : Carrier::mpi};
  out.route.layout.run_bytes = choose_layout(options, label);
  if (record.partitioned) {
    partition(out.route, label, options.partitions.value_or(kDefaultPartitions));
  }
  Case planned = traffic_case(std::move(label), job, with_reply(out, record.reply));
  planned.plain = record.plain;
  if (planned.plain) {
    planned.plain->leg_bytes *= static_cast<double>(size) * static_cast<double>(messages);
  } else if (out.route.side == Side::all && options.compute_on != Side::all) {
    planned.skip_reason =
        "every rank both sends and receives here; for --compute-on, use --op send";
  }
  if (staged && !record.paired && std::ranges::count(gpu.memory, Space::host) > 0) {
    planned.skip_reason = "a staged halo needs GPU buffers on every rank";
  }
  if (record.paired && comm.size() % 2 == 1) {
    planned.warning = "The number of ranks is odd, so the last has no partner and sends nothing.";
  }
  return planned;
}

}  // namespace

std::vector<std::string> pt2pt_names() { return names_of(kPt2ptTable); }

std::vector<Case> plan_pt2pt(const Options& options, const Job& job) {
  const auto is_partitioned = [](std::size_t index) { return kPt2ptTable[index].partitioned; };
  if (options.partitions && std::ranges::none_of(options.operations, is_partitioned)) {
    throw UsageError{"--partitions: it needs --op partitioned"};
  }
  std::vector<Case> plan;
  for (const std::size_t index : options.operations) {
    for (const std::size_t size : options.sizes) {
      plan.push_back(pt2pt_case(kPt2ptTable[index], options, job, size));
    }
  }
  return plan;
}

bool pt2pt_is_plain(const Options& options) {
  return std::ranges::all_of(
      options.operations, [](std::size_t index) { return kPt2ptTable[index].plain.has_value(); });
}

}  // namespace overlap::micro
