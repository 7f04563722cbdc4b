#include "micro/ops/traffic.hpp"

#include "micro/harness/accelerator.hpp"
#include "micro/harness/sweep.hpp"

namespace overlap::micro {
namespace {

// Owns a route's buffers and knows their data. What moves them is left to the classes below.
class Traffic : public Operation {
 public:
  Traffic(const Session& session, const Leg& leg)
      : comm_{session.comm()},
        route_{leg.route},
        layout_{route_.layout},
        place_{place_of(session.job(), leg.space)},
        send_{layout_.send_bytes(), place_},
        receive_{layout_.receive_bytes(), place_} {}

  void prepare(Round round) final {
    for (std::size_t i = 0; i < layout_.messages * layout_.send_blocks; ++i) {
      send_.block(i, layout_.block_bytes).fill(contents({comm_.rank(), i}, round));
    }
  }
  void verify(Round round) const final {
    for (std::size_t i = 0; i < layout_.messages * layout_.receive_blocks; ++i) {
      receive_.block(i, layout_.block_bytes).expect(contents(route_.origin(i), round));
    }
  }
  [[nodiscard]] Side side() const final { return route_.side; }

 protected:
  void call_mpi(Form form, Requests& requests) const {
    const std::size_t bytes = layout_.block_bytes;
    for (std::size_t i = 0; i < layout_.messages; ++i) {
      route_.by_mpi({form, send_.block(i, layout_.send_blocks * bytes).data(),
                     receive_.block(i, layout_.receive_blocks * bytes).data(), bytes, requests});
    }
  }

  const Comm& comm_;
  const Route& route_;
  const gpu::Layout& layout_;
  const Place place_;
  Buffer send_, receive_;

 private:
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
  Direct(const Session& session, const Leg& leg) : Traffic{session, leg}, form_{leg.form} {}

  void post() override { call_mpi(form_, requests_); }
  void complete() override { requests_.wait(); }

 private:
  Form form_;
  Requests requests_;
};

class Persistent final : public Traffic {
 public:
  Persistent(const Session& session, const Leg& leg) : Traffic{session, leg} {
    call_mpi(Form::persistent, requests_);
  }
  ~Persistent() override { requests_.free(); }

  void post() override { requests_.start(); }
  void complete() override { requests_.wait_and_keep(); }

 private:
  Requests requests_;
};

class Staged final : public Traffic, gpu::Channel {
 public:
  Staged(const Session& session, const Leg& leg)
      : Traffic{session, leg},
        slots_(gpu::Slicing{leg.route.layout}.slots),
        pipeline_{place_.device, leg.route.layout, *this} {}

  void post() override { pipeline_.begin(send_.data(), receive_.data()); }
  void advance() override { pipeline_.advance(); }
  void complete() override {
    while (!pipeline_.advance()) continue;
  }

 private:
  void start(std::size_t slot, void* send, void* receive, std::size_t block_bytes) override {
    route_.by_mpi({Form::nonblocking, static_cast<std::byte*>(send),
                   static_cast<std::byte*>(receive), block_bytes, slots_[slot]});
  }
  bool finished(std::size_t slot) override { return slots_[slot].test(); }

  std::vector<Requests> slots_;
  gpu::Pipeline pipeline_;
};

class ByVendor final : public Traffic {
 public:
  ByVendor(const Session& session, const Leg& leg)
      : Traffic{session, leg}, library_{session.job().gpu->collectives()} {}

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

std::unique_ptr<Operation> make_leg(const Session& session, const Leg& leg) {
  if (leg.carrier == Carrier::vendor) return std::make_unique<ByVendor>(session, leg);
  if (leg.carrier == Carrier::staged) return std::make_unique<Staged>(session, leg);
  if (leg.form == Form::persistent) return std::make_unique<Persistent>(session, leg);
  return std::make_unique<Direct>(session, leg);
}

void count_bytes(Experiment& experiment, const Leg& leg) {
  const gpu::Layout& layout = leg.route.layout;
  const double blocks = static_cast<double>(layout.send_blocks + layout.receive_blocks);
  (leg.space == Space::host ? experiment.bytes_per_rank : experiment.device_bytes) +=
      blocks * static_cast<double>(layout.messages) * static_cast<double>(layout.block_bytes);
  if (leg.carrier == Carrier::staged && leg.space != Space::host) {
    experiment.bytes_per_rank += static_cast<double>(gpu::Slicing{layout}.pinned_bytes);
  }
}

}  // namespace

Experiment traffic_case(Label label, const Options& options, std::vector<Leg> legs,
                        const std::optional<PlainFigures>& plain) {
  if (!plain) label_sweep(label, options);
  Experiment experiment{.label = std::move(label)};
  for (const Leg& leg : legs) count_bytes(experiment, leg);
  experiment.measure = [legs = std::move(legs), plain](Session& session, const Label& named) {
    std::unique_ptr<Operation> operation = make_leg(session, legs.front());
    for (const Leg& leg : std::span{legs}.subspan(1)) {
      operation = std::make_unique<RoundTrip>(std::move(operation), make_leg(session, leg));
    }
    plain ? run_plain(session, named, *operation, *plain) : run_sweep(session, named, *operation);
  };
  return experiment;
}

}  // namespace overlap::micro
