// The ways of waiting for another rank. The lower half of the ranks wait, and the upper half are
// their partners, whose post does all that MPI asks of them before they compute.
#include "micro/ops/families.hpp"
#include "micro/ops/pairs.hpp"

namespace overlap::micro {
namespace {

// On the eager side of every MPI's limit, and beyond it.
constexpr std::size_t kSmall = 8;
constexpr std::size_t kLarge = 256 << 10;
constexpr std::size_t kStrideBytes = 64;
constexpr int kWaitPartitions = 8;

using Planner = std::function<Case(const Job&)>;

struct Access {
  std::size_t bytes = kSmall;
  int count = 1;
  WindowKind window = WindowKind::create;
};

Planner one_sided(const char* operation, Ending ending, Access access = {}) {
  return [=](const Job& job) {
    Options options;
    options.sizes = {access.bytes};
    options.windows = {static_cast<std::size_t>(access.window)};
    options.ops_per_target = access.count;
    options.compute_on = Side::receiver;
    return named_rma_case(operation, options, job, ending);
  };
}

// The waiting rank's call. Its partner has posted the other side, in the same form.
enum class Waiter { send, ssend, isend, issend, recv, probe, irecv };

struct Messages {
  std::size_t bytes = kSmall;
  std::size_t count = 1;
  Completion completion = Completion::waitall;
  Form form = Form::nonblocking;
  bool strided = false;
  bool partitioned = false;
};

// The calls that a route between neighbours does not make by itself.
void call_as(Waiter waiter, int peer, const Call& call) {
  const auto [type, count] = call.block;
  if (waiter == Waiter::send) {
    OVERLAP_CHECK(MPI_Send(call.send, count, type, peer, 0, MPI_COMM_WORLD));
  } else if (waiter == Waiter::ssend) {
    OVERLAP_CHECK(MPI_Ssend(call.send, count, type, peer, 0, MPI_COMM_WORLD));
  } else if (waiter == Waiter::issend) {
    OVERLAP_CHECK(
        MPI_Issend(call.send, count, type, peer, 0, MPI_COMM_WORLD, call.requests.slot()));
  } else {
    if (waiter == Waiter::probe) {
      peer = MPI_ANY_SOURCE;
      OVERLAP_CHECK(MPI_Probe(peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    }
    OVERLAP_CHECK(MPI_Recv(call.receive, count, type, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  }
}

Planner two_sided(Waiter waiter, Messages messages = {}) {
  return [=](const Job& job) {
    const Comm comm;
    const bool waits = !in_upper_half(comm);
    const bool persistent = messages.form == Form::persistent || messages.partitioned;
    Label label{.operation = {},
                .size_bytes = messages.bytes,
                .variant = {{"persistent", persistent ? "yes" : "no"},
                            {"messages_in_flight", std::to_string(messages.count)}}};
    Leg leg{one_way(comm, waits == (waiter < Waiter::recv), messages.bytes, messages.count),
            messages.form};
    Options layout;
    layout.strided = messages.strided;
    layout.block_bytes = kStrideBytes;
    leg.route.layout.run_bytes = choose_layout(layout, label);
    if (messages.partitioned) partition(leg.route, label, kWaitPartitions);
    if (waits) leg.completion = messages.completion;
    if (waits && waiter != Waiter::isend && waiter != Waiter::irecv) {
      leg.route.by_mpi = std::bind_front(call_as, waiter, partner(comm).front());
    }
    return traffic_case(std::move(label), job, {leg});
  };
}

Planner collective(const char* operation, std::size_t bytes, Form form = Form::nonblocking) {
  return [=](const Job& job) {
    Options options;
    options.sizes = {bytes};
    options.persistent = form == Form::persistent;
    return named_collective_case(operation, options, job);
  };
}

struct WaitRecord {
  std::string name;
  Planner plan;
};

// "many" is enough to fill the queues between two ranks.
const std::vector<WaitRecord> kWaitTable{
    {"get_flush", one_sided("get", Ending::flush)},
    {"get_flush_all", one_sided("get", Ending::flush_all)},
    {"get_flush_local", one_sided("get", Ending::flush_local)},
    {"get_unlock", one_sided("get", Ending::unlock)},
    {"get_complete", one_sided("get", Ending::complete)},
    {"get_flush_large", one_sided("get", Ending::flush, {.bytes = kLarge})},
    {"get_flush_allocate", one_sided("get", Ending::flush, {.window = WindowKind::allocate})},
    {"get_flush_dynamic", one_sided("get", Ending::flush, {.window = WindowKind::dynamic})},
    {"put_flush", one_sided("put", Ending::flush)},
    {"put_unlock", one_sided("put", Ending::unlock)},
    {"put_flush_many", one_sided("put", Ending::flush, {.count = 1000})},
    {"accumulate_flush", one_sided("accumulate", Ending::flush)},
    {"accumulate_many", one_sided("accumulate", Ending::unlock, {.count = 200})},
    {"fetch_and_op_flush", one_sided("fetch_and_op", Ending::flush)},
    {"rget_wait", one_sided("rget", Ending::requests)},
    {"rput_wait_large", one_sided("rput", Ending::requests, {.bytes = kLarge})},

    {"send", two_sided(Waiter::send, {.bytes = 512})},
    {"send_large", two_sided(Waiter::send, {.bytes = kLarge})},
    {"send_many", two_sided(Waiter::send, {.bytes = 1024, .count = 200})},
    {"ssend", two_sided(Waiter::ssend)},
    {"isend_waitall_many", two_sided(Waiter::isend, {.bytes = 64, .count = 1000})},
    {"isend_waitany",
     two_sided(Waiter::isend, {.bytes = 16 << 10, .count = 16, .completion = Completion::waitany})},
    {"issend_testall", two_sided(Waiter::issend, {.completion = Completion::testall})},
    {"issend_get_status", two_sided(Waiter::issend, {.completion = Completion::get_status})},
    {"issend_test_and_work", two_sided(Waiter::issend, {.completion = Completion::test_and_work})},
    {"recv_large", two_sided(Waiter::recv, {.bytes = kLarge})},
    {"recv_many", two_sided(Waiter::recv, {.bytes = 2048, .count = 500})},
    {"recv_probe_many", two_sided(Waiter::probe, {.bytes = 4096, .count = 250})},
    {"recv_strided", two_sided(Waiter::recv, {.bytes = kLarge, .strided = true})},
    {"persistent_send", two_sided(Waiter::isend, {.bytes = kLarge, .form = Form::persistent})},
    {"persistent_recv", two_sided(Waiter::irecv, {.bytes = kLarge, .form = Form::persistent})},
    {"partitioned_send", two_sided(Waiter::isend, {.bytes = kLarge, .partitioned = true})},
    {"partitioned_recv", two_sided(Waiter::irecv, {.bytes = kLarge, .partitioned = true})},

    {"ibarrier", collective("barrier", 0)},
    {"ibcast", collective("bcast", kLarge)},
    {"ireduce", collective("reduce", kLarge)},
    {"iallreduce", collective("allreduce", kSmall)},
    {"iallreduce_large", collective("allreduce", kLarge)},
    {"iallgather", collective("allgather", kLarge)},
    {"ialltoall", collective("alltoall", kLarge)},
    {"persistent_allreduce", collective("allreduce", kLarge, Form::persistent)},
};

}  // namespace

std::vector<std::string> wait_names() { return names_of(kWaitTable); }

std::vector<Case> plan_waits(const Options& options, const Job& job) {
  std::vector<Case> plan;
  for (const std::size_t index : options.operations) {
    Case& planned = plan.emplace_back(kWaitTable[index].plan(job));
    planned.label.operation = kWaitTable[index].name;
    planned.side = in_upper_half(Comm{}) ? Side::receiver : Side::sender;
  }
  return plan;
}

}  // namespace overlap::micro
