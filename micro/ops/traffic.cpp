#include "micro/ops/traffic.hpp"

#include <fmt/format.h>

#include "micro/job/accelerator.hpp"
#include "micro/ops/elements.hpp"
#include "micro/ops/operation.hpp"

namespace overlap::micro {
namespace {

// The tag is the block's number, since both neighbours in a ring of two are the same rank.
void post_blocks(const Call& call, const std::vector<int>& to, const std::vector<int>& from) {
  const Elements& block = call.block;
  const bool persistent = call.form == Form::persistent;
  for (int i = 0; i < std::ssize(from); ++i) {
    std::byte* data = call.receive + i * call.block_extent;
    MPI_Request* request = call.requests.slot();
    if (persistent) {
      OVERLAP_CHECK(
          MPI_Recv_init(data, block.count, block.type, from[i], i, MPI_COMM_WORLD, request));
    } else {
      OVERLAP_CHECK(MPI_Irecv(data, block.count, block.type, from[i], i, MPI_COMM_WORLD, request));
    }
  }
  for (int i = 0; i < std::ssize(to); ++i) {
    const std::byte* data = call.send + i * call.block_extent;
    MPI_Request* request = call.requests.slot();
    if (persistent) {
      OVERLAP_CHECK(
          MPI_Send_init(data, block.count, block.type, to[i], i, MPI_COMM_WORLD, request));
    } else {
      OVERLAP_CHECK(MPI_Isend(data, block.count, block.type, to[i], i, MPI_COMM_WORLD, request));
    }
  }
}

// Owns a route's buffers and knows their data. What moves them is left to the classes below.
class Traffic : public Operation {
 public:
  Traffic(const Job& job, const Leg& leg)
      : route_{leg.route},
        layout_{route_.layout},
        place_{place_of(job, leg.space)},
        send_{layout_.send_bytes(), place_},
        receive_{layout_.receive_bytes(), place_},
        datatypes_{layout_.run_bytes},
        block_{datatypes_.of(layout_.block_bytes)} {
    for (std::size_t i = 0; i < layout_.messages * layout_.receive_blocks; ++i) {
      block_of(receive_, i).fill_destination();
    }
  }

  void prepare(Round round) final {
    for (std::size_t i = 0; i < layout_.messages * layout_.send_blocks; ++i) {
      block_of(send_, i).fill(contents({comm_.rank(), i}, round));
    }
  }
  void verify(Round round) const final {
    for (std::size_t i = 0; i < layout_.messages * layout_.receive_blocks; ++i) {
      const Origin origin = route_.origin(i);
      if (origin.rank == Origin::kNobody) continue;
      block_of(receive_, i).expect(contents(origin, round));
    }
  }
  [[nodiscard]] Side side() const final { return route_.side; }

 protected:
  static Tested state(bool done) { return done ? Tested::done : Tested::pending; }

  void call_mpi(Form form, Requests& requests) const {
    const std::size_t bytes = layout_.extent(layout_.block_bytes);
    for (std::size_t i = 0; i < layout_.messages; ++i) {
      route_.by_mpi({form, send_.block(i, layout_.send_blocks * bytes).data(),
                     receive_.block(i, layout_.receive_blocks * bytes).data(), block_, bytes,
                     requests});
    }
  }

  const Comm comm_;
  const Route& route_;
  const gpu::Layout& layout_;
  const Place place_;
  Buffer send_, receive_;
  Datatypes datatypes_;
  const Elements block_;

 private:
  [[nodiscard]] Region block_of(const Buffer& buffer, std::size_t index) const {
    return buffer.block(index, layout_.extent(layout_.block_bytes)).in_runs(layout_.run_bytes);
  }
  [[nodiscard]] Pattern contents(Origin origin, Round round) const {
    round += 7 * origin.block;  // So that a block in another's place is wrong.
    if (!route_.sums) return byte_pattern(origin.rank, round);
    if (origin.rank != Origin::kSumOfAll) return pattern(origin.rank, round);
    Pattern sum{0, 0};
    for (int rank = 0; rank < comm_.size(); ++rank) {
      sum.base += pattern(rank, round).base;
      sum.step += pattern(rank, round).step;
    }
    return sum;
  }
};

class Direct final : public Traffic {
 public:
  Direct(const Job& job, const Leg& leg)
      : Traffic{job, leg}, form_{leg.form}, completion_{leg.completion} {}

  void post() override { call_mpi(form_, requests_); }
  Tested test() override { return state(requests_.test()); }
  void complete() override { requests_.wait(completion_); }

 private:
  Form form_;
  Completion completion_;
  Requests requests_;
};

class Persistent final : public Traffic {
 public:
  Persistent(const Job& job, const Leg& leg) : Traffic{job, leg} {
    call_mpi(Form::persistent, requests_);
  }
  ~Persistent() override { requests_.free(); }

  void post() override { requests_.start(); }
  Tested test() override { return state(requests_.test_and_keep()); }
  void complete() override { requests_.wait_and_keep(); }

 private:
  Requests requests_;
};

// MPI 4's calls are looked up by name, and their counts are MPI_Count.
class Partitioned final : public Traffic {
 public:
  Partitioned(const Job& job, const Leg& leg) : Traffic{job, leg} {
    if (route_.partner == MPI_PROC_NULL) return;
    using Init =
        int(void*, int, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Info, MPI_Request*);
    const std::string name = sends() ? "Psend_init" : "Precv_init";
    const Elements partition = datatypes_.of(layout_.block_bytes / route_.partitions);
    const int result = reinterpret_cast<Init*>(find_call(name))(
        (sends() ? send_ : receive_).data(), route_.partitions, partition.count, partition.type,
        route_.partner, 0, comm_, MPI_INFO_NULL, requests_.slot());
    if (result != MPI_SUCCESS) throw_mpi_error(result, ("MPI_" + name).c_str());
  }
  ~Partitioned() override { requests_.free(); }

  void post() override { requests_.start(); }
  [[nodiscard]] int parts() const override { return sends() ? route_.partitions : 0; }
  void mark_ready(int part) override {
    const int result = ready_(part, requests_.front());
    if (result != MPI_SUCCESS) throw_mpi_error(result, "MPI_Pready");
  }
  Tested test() override { return state(requests_.test_and_keep()); }
  void complete() override { requests_.wait_and_keep(); }

 private:
  [[nodiscard]] bool sends() const { return layout_.send_blocks > 0; }

  int (*const ready_)(int, MPI_Request) =
      reinterpret_cast<int (*)(int, MPI_Request)>(find_call("Pready"));
  Requests requests_;
};

class Staged final : public Traffic, gpu::Channel {
 public:
  Staged(const Job& job, const Leg& leg)
      : Traffic{job, leg},
        slots_(gpu::Slicing{leg.route.layout}.slots),
        pipeline_{place_.device, leg.route.layout, *this} {}

  void post() override { pipeline_.begin(send_.data(), receive_.data()); }
  void advance() override { pipeline_.advance(); }
  Tested test() override { return state(pipeline_.advance()); }
  void complete() override {
    while (!pipeline_.advance()) continue;
  }

 private:
  void start(std::size_t slot, void* send, void* receive, std::size_t block_bytes) override {
    const bool packed = place_.device != nullptr;
    route_.by_mpi({Form::nonblocking, static_cast<std::byte*>(send),
                   static_cast<std::byte*>(receive),
                   packed ? Elements{block_bytes} : datatypes_.of(block_bytes),
                   packed ? block_bytes : layout_.extent(block_bytes), slots_[slot]});
  }
  bool finished(std::size_t slot) override { return slots_[slot].test(); }

  std::vector<Requests> slots_;
  gpu::Pipeline pipeline_;
};

class ByVendor final : public Traffic {
 public:
  ByVendor(const Job& job, const Leg& leg) : Traffic{job, leg}, library_{job.gpu->collectives()} {}

  void post() override {
    (library_.*route_.by_vendor)(send_.data(), receive_.data(), layout_.block_bytes);
  }
  void complete() override { library_.wait(); }

 private:
  gpu::Collectives& library_;
};

// A message and the answer to it.
class RoundTrip final : public Operation {
 public:
  RoundTrip(std::unique_ptr<Operation> out, std::unique_ptr<Operation> back)
      : out_{std::move(out)}, back_{std::move(back)} {}

  void prepare(Round round) override {
    out_->prepare(round);
    back_->prepare(round);
  }
  void post() override { out_->post(); }
  void complete() override {
    out_->complete();
    back_->post();
    back_->complete();
  }
  void verify(Round round) const override {
    out_->verify(round);
    back_->verify(round);
  }

 private:
  std::unique_ptr<Operation> out_, back_;
};

std::unique_ptr<Operation> make_leg(const Job& job, const Leg& leg) {
  if (leg.carrier == Carrier::vendor) return std::make_unique<ByVendor>(job, leg);
  if (leg.carrier == Carrier::staged) return std::make_unique<Staged>(job, leg);
  if (leg.route.partitions > 0) return std::make_unique<Partitioned>(job, leg);
  if (leg.form == Form::persistent) return std::make_unique<Persistent>(job, leg);
  return std::make_unique<Direct>(job, leg);
}

std::string refuse_partitions(const Leg& leg, const Job& job) {
  const gpu::Layout& layout = leg.route.layout;
  const int partitions = leg.route.partitions;
  if (layout.block_bytes % partitions != 0) {
    return fmt::format("--partitions is {}, which does not divide a message of {}", partitions,
                       format_size(layout.block_bytes));
  }
  const std::size_t bytes = layout.block_bytes / partitions;
  for (const std::string& reason :
       {any_size(bytes), whole_runs(bytes, layout.run_bytes, "partition")}) {
    if (!reason.empty()) return reason;
  }
  if (find_call("Psend_init") == nullptr) {
    return job.mpi_version + " lacks MPI_Psend_init: partitioned transfers came with MPI 4";
  }
  if (leg.carrier == Carrier::mpi) return "";
  return "a partitioned transfer cannot be staged; it needs --transfer direct and a GPU-aware MPI";
}

void count_bytes(Case& planned, const Leg& leg) {
  const gpu::Layout& layout = leg.route.layout;
  const double blocks = static_cast<double>(layout.send_blocks + layout.receive_blocks);
  (leg.space == Space::host ? planned.host_bytes : planned.device_bytes) +=
      blocks * static_cast<double>(layout.messages) *
      static_cast<double>(layout.extent(layout.block_bytes));
  if (leg.carrier == Carrier::staged && leg.space != Space::host) {
    planned.host_bytes += static_cast<double>(gpu::Slicing{layout}.pinned_bytes);
  }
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

Case traffic_case(Label label, const Job& job, std::vector<Leg> legs) {
  const Leg& first = legs.front();
  const std::size_t size = label.size_bytes;
  Case planned{.label = std::move(label),
               .skip_reason = first.route.sums ? whole_doubles(size) : any_size(size)};
  if (planned.skip_reason.empty()) {
    planned.skip_reason = whole_runs(size, first.route.layout.run_bytes);
  }
  if (first.carrier == Carrier::staged && first.form == Form::persistent) {
    planned.skip_reason =
        "a staged transfer has no persistent requests; they need --transfer direct and a "
        "GPU-aware MPI";
  }
  if (first.route.partitions > 0) planned.skip_reason = refuse_partitions(first, job);
  for (const Leg& leg : legs) count_bytes(planned, leg);
  planned.make = [&job, legs = std::move(legs)] {
    std::unique_ptr<Operation> operation = make_leg(job, legs.front());
    for (const Leg& leg : std::span{legs}.subspan(1)) {
      operation = std::make_unique<RoundTrip>(std::move(operation), make_leg(job, leg));
    }
    return operation;
  };
  return planned;
}

}  // namespace overlap::micro
