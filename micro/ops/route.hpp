// One rank's part in a two-sided or collective operation: which blocks it sends and receives, what
// they must hold, and the calls that move them. It owns no memory.
#pragma once

#include <functional>

#include "gpu/collectives.hpp"
#include "gpu/pipeline.hpp"
#include "micro/harness/mpi.hpp"
#include "micro/harness/options.hpp"

namespace overlap::micro {

enum class Form { blocking, nonblocking, persistent };

// One message of a layout, or a slice of one.
struct Call {
  Form form;
  std::byte* send;
  std::byte* receive;
  std::size_t block_bytes;
  Requests& requests;  // Gets those that the call makes.
};

// A block of a rank's send buffer.
struct Origin {
  static constexpr int kSumOfAll = -1;

  int rank;
  std::size_t block;
};

struct Route {
  gpu::Layout layout;
  // Where each block of the receive buffer comes from.
  std::function<Origin(std::size_t block)> origin;
  std::function<void(const Call&)> by_mpi;
  void (gpu::Collectives::*by_vendor)(void*, void*, std::size_t) = nullptr;
  bool sums = false;
  Side side = Side::all;
};

}  // namespace overlap::micro
