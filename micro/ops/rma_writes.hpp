// The one-sided operations that write. Only a full flush means that their data has arrived.
#pragma once

#include "micro/ops/rma_operation.hpp"

namespace overlap::micro {

class RmaWrite : public RmaOperation {
 public:
  using RmaOperation::RmaOperation;

  void repeated(long steps) final { steps_ = static_cast<int>(steps); }

 protected:
  Buffer source_{extent_, place_};
  int steps_ = 1;  // Since the last prepare.
};

// Each operation has a slot of its own at the target.
class Put : public RmaWrite {
 public:
  explicit Put(const RmaCase& c) : RmaWrite{c} {
    for_each(origins_, [&](int, int, std::size_t index) { exposed(index).fill_destination(); });
    window_.sync();
  }

  void prepare(Round round) override { slot(source_, 0).fill(byte_pattern(rank_, round)); }
  void issue() override {
    for_each(targets_, [&](int target, int repeat, std::size_t) {
      write(target, window_.at(target, padded(extent_) * (place_at(target) * repeats_ + repeat)));
    });
  }
  void verify(Round round) const override {
    window_.sync();
    for_each(origins_, [&](int origin, int, std::size_t index) {
      exposed(index).expect(byte_pattern(origin, round));
    });
  }

 private:
  virtual void write(int target, MPI_Aint at) {
    OVERLAP_CHECK(MPI_Put(source_.data(), count_, type_, target, at, count_, type_, window_));
  }
};

// Its request is complete once the source may be reused, which can be before the data has arrived.
class Rput final : public Put {
 public:
  using Put::Put;

  void deliver(const Comm& comm) override {
    OVERLAP_CHECK(MPI_Win_flush_all(window_));
    comm.barrier();
  }

 private:
  void write(int target, MPI_Aint at) override {
    OVERLAP_CHECK(MPI_Rput(source_.data(), count_, type_, target, at, count_, type_, window_,
                           requests_.slot()));
  }
};

// All origins add into one slot.
class Accumulate final : public RmaWrite {
 public:
  using RmaWrite::RmaWrite;

  void prepare(Round round) override {
    steps_ = 1;
    slot(source_, 0).fill(pattern(rank_, round));
    exposed(0).fill_destination(pattern(rank_, round));
    window_.sync();
  }
  void issue() override {
    for_each(targets_, [&](int target, int, std::size_t) {
      OVERLAP_CHECK(MPI_Accumulate(source_.data(), count_, type_, target, window_.at(target, 0),
                                   count_, type_, MPI_SUM, window_));
    });
  }
  void verify(Round round) const override {
    Pattern sum = pattern(rank_, round);
    for_each(origins_, [&](int origin, int, std::size_t) {
      sum.base += steps_ * pattern(origin, round).base;
      sum.step += steps_ * pattern(origin, round).step;
    });
    window_.sync();
    exposed(0).expect(sum);
  }
};

// Each origin adds one to a counter of its own. MPI keeps its operations in order, so every
// fetched value is known.
class FetchAndOp final : public RmaWrite {
 public:
  explicit FetchAndOp(const RmaCase& c) : RmaWrite{c} { source_.fill({1, 0}); }

  void prepare(Round round) override {
    steps_ = 1;
    for (std::size_t i = 0; i < origins_.size(); ++i) exposed(i).fill(counter(rank_, round, 0));
    window_.sync();
  }
  void issue() override {
    for_each(targets_, [&](int target, int, std::size_t index) {
      const MPI_Aint at = window_.at(target, padded(extent_) * place_at(target));
      OVERLAP_CHECK(MPI_Fetch_and_op(source_.data(), slot(fetched_, index).data(), type_, target,
                                     at, MPI_SUM, window_));
    });
  }
  void verify(Round round) const override {
    for_each(targets_, [&](int target, int repeat, std::size_t index) {
      slot(fetched_, index).expect(counter(target, round, (steps_ - 1) * repeats_ + repeat));
    });
    window_.sync();
    for (std::size_t i = 0; i < origins_.size(); ++i) {
      exposed(i).expect(counter(rank_, round, steps_ * repeats_));
    }
  }

 private:
  static Pattern counter(int owner, Round round, int additions) {
    return {pattern(owner, round).base + additions, 0};
  }

  Buffer fetched_ = buffer_per_operation();
};

}  // namespace overlap::micro
