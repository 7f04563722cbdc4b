// The one-sided operations that only read. A local flush means that their data has arrived.
#pragma once

#include "micro/ops/rma_operation.hpp"

namespace overlap::micro {

class RmaRead : public RmaOperation {
 public:
  explicit RmaRead(const RmaCase& c) : RmaOperation{c} {
    for_each(targets_,
             [&](int, int, std::size_t index) { slot(results_, index).fill_destination(); });
  }

  void prepare(Round round) final {
    exposed(0).fill(byte_pattern(rank_, round));
    window_.sync();
  }
  void verify(Round round) const final {
    for_each(targets_, [&](int target, int, std::size_t index) {
      slot(results_, index).expect(byte_pattern(target, round));
    });
  }

 private:
  void issue() final {
    for_each(targets_, [&](int target, int, std::size_t index) {
      read(slot(results_, index).data(), target, window_.at(target, 0));
    });
  }
  virtual void read(void* result, int target, MPI_Aint at) = 0;

  Buffer results_ = buffer_per_operation();
};

class Get final : public RmaRead {
  using RmaRead::RmaRead;
  void read(void* result, int target, MPI_Aint at) override {
    OVERLAP_CHECK(MPI_Get(result, count_, type_, target, at, count_, type_, window_));
  }
};

class Rget final : public RmaRead {
  using RmaRead::RmaRead;
  void read(void* result, int target, MPI_Aint at) override {
    OVERLAP_CHECK(
        MPI_Rget(result, count_, type_, target, at, count_, type_, window_, requests_.slot()));
  }
};

class GetAccumulate final : public RmaRead {
  using RmaRead::RmaRead;
  void read(void* result, int target, MPI_Aint at) override {
    OVERLAP_CHECK(MPI_Get_accumulate(nullptr, 0, type_, result, count_, type_, target, at, count_,
                                     type_, MPI_NO_OP, window_));
  }
};

class RgetAccumulate final : public RmaRead {
  using RmaRead::RmaRead;
  void read(void* result, int target, MPI_Aint at) override {
    OVERLAP_CHECK(MPI_Rget_accumulate(nullptr, 0, type_, result, count_, type_, target, at, count_,
                                      type_, MPI_NO_OP, window_, requests_.slot()));
  }
};

}  // namespace overlap::micro
