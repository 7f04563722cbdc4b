// What two-sided and collective operations share. Each describes its routes, and this turns them
// into an Operation: their buffers, their data, and one way to move them.
#pragma once

#include "gpu/collectives.hpp"
#include "gpu/pipeline.hpp"
#include "micro/job/mpi.hpp"
#include "micro/ops/case.hpp"
#include "micro/ops/elements.hpp"

namespace overlap::micro {

enum class Form { blocking, nonblocking, persistent };

// One message of a layout, or a slice of one.
struct Call {
  Form form;
  std::byte* send;
  std::byte* receive;
  Elements block;
  std::size_t block_extent;  // From the start of one block to the next.
  Requests& requests;        // Gets those that the call makes.
};

// A block of a rank's send buffer.
struct Origin {
  static constexpr int kSumOfAll = -1;
  static constexpr int kNobody = -2;  // The block is not written.

  int rank;
  std::size_t block;
};

// One rank's part: which blocks it sends and receives, what they must hold, and the calls that move
// them. It owns no memory.
struct Route {
  gpu::Layout layout;
  // Where each block of the receive buffer comes from.
  std::function<Origin(std::size_t block)> origin;
  std::function<void(const Call&)> by_mpi;
  const char* persistent_call = nullptr;  // For one that not every MPI has: its name, less "MPI_".
  void (gpu::Collectives::*by_vendor)(void*, void*, std::size_t) = nullptr;
  bool sums = false;
  // If not 0, the one block goes to or comes from `partner` in so many partitions.
  int partitions = 0;
  int partner = MPI_PROC_NULL;
  Side side = Side::all;  // Either `all` on every rank, or on none.
};

// Block i goes to to[i], and comes from from[i], whose own block i it is. It never blocks.
Route neighbour_route(const std::vector<int>& to, const std::vector<int>& from, std::size_t bytes,
                      std::size_t messages = 1);

// MPI gets the buffers; or slices of them in host memory; or NCCL or RCCL gets them.
enum class Carrier { mpi, staged, vendor };

struct Leg {
  Route route;
  Form form = Form::nonblocking;  // For Carrier::mpi.
  Space space = Space::host;
  Carrier carrier = Carrier::mpi;
  Completion completion = Completion::waitall;  // For Carrier::mpi and Form::nonblocking.
};

// A case of these legs, each of which starts when the one before is complete.
Case traffic_case(Label label, const Job& job, std::vector<Leg> legs);

}  // namespace overlap::micro
