#include <mpi.h>

#include <array>
#include <future>
#include <stdexcept>
#include <vector>

#include "micro/programs/stack_probe/checks.hpp"
#include "support/launchers.hpp"

namespace overlap::stack_probe {
namespace {

struct Ring {
  int rank = 0, next = 0, previous = 0;

  Ring() {
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    next = (rank + 1) % ranks;
    previous = (rank + ranks - 1) % ranks;
  }

  void pass(const void* out, void* in, int bytes, int tag) const {
    MPI_Sendrecv(out, bytes, MPI_BYTE, next, tag, in, bytes, MPI_BYTE, previous, tag,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
};

gpu::Pattern sent_by(int rank, int round = 0) { return {1000.0 * (rank + 1) + round, 1}; }

void expect_no_mismatch(std::optional<std::size_t> offset, const std::string& where) {
  if (!offset) return;
  throw std::runtime_error{"wrong data at byte " + std::to_string(*offset) + ' ' + where};
}

void pass_messages(const Ring& ring, int tag) {
  constexpr int kBytes = 4096, kRounds = 20;
  std::vector<char> out(kBytes), in(kBytes);
  for (int round = tag * kRounds; round < (tag + 1) * kRounds; ++round) {
    gpu::fill(out.data(), kBytes, sent_by(ring.rank, round));
    ring.pass(out.data(), in.data(), kBytes, tag);
    expect_no_mismatch(gpu::first_mismatch(in.data(), kBytes, sent_by(ring.previous, round)),
                       "of a message sent from a second thread");
  }
}

// Three doubles, so that windows allocated end to end cannot all start on 16 bytes.
constexpr int kWindowBytes = 24;

void read_neighbour(MPI_Win window, void* base, const std::string& where) {
  const Ring ring;
  std::array<char, kWindowBytes> copy{};
  MPI_Win_fence(0, window);
  gpu::fill(base, kWindowBytes, sent_by(ring.rank));
  MPI_Win_fence(0, window);
  MPI_Get(copy.data(), kWindowBytes, MPI_BYTE, ring.next, 0, kWindowBytes, MPI_BYTE, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  expect_no_mismatch(gpu::first_mismatch(copy.data(), kWindowBytes, sent_by(ring.next)), where);
}

}  // namespace

void check_thread_level() {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  state_fact("thread_level", level == MPI_THREAD_MULTIPLE     ? "multiple"
                             : level == MPI_THREAD_SERIALIZED ? "serialized"
                             : level == MPI_THREAD_FUNNELED   ? "funneled"
                                                              : "single");
  if (level < MPI_THREAD_SERIALIZED) return;
  const Ring ring;
  std::future<void> second = std::async(std::launch::async, pass_messages, ring, 1);
  if (level == MPI_THREAD_MULTIPLE) pass_messages(ring, 0);
  second.get();
}

void check_unaligned_rma() {
  MPI_Win window = MPI_WIN_NULL;
  alignas(16) std::array<char, 64> storage{};
  void* base = storage.data() + 24;
  MPI_Win_create(base, kWindowBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  read_neighbour(window, base, "of MPI_Get from a window whose base is 8 bytes off a 16-byte line");
  MPI_Win_allocate(kWindowBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
  read_neighbour(window, base, "of MPI_Get from an MPI_Win_allocate window of 24 bytes");
}

void check_device_transfer() {
  const gpu::Runtime runtime = load_gpus();
  const int local_rank = support::find_local_rank().value_or(support::LocalRank{}).rank;
  const auto device = runtime.backend->open(local_rank % runtime.device_count);
  device->select();
  const auto stream = device->make_stream();
  const Ring ring;
  // One size for the eager path and one for rendezvous, which handle device memory separately.
  for (const int bytes : {64, 4 << 20}) {
    const gpu::Allocation out = device->allocate(gpu::Memory::kDevice, bytes);
    const gpu::Allocation in = device->allocate(gpu::Memory::kDevice, bytes);
    stream->fill(out.get(), bytes, sent_by(ring.rank));
    stream->fill(in.get(), bytes, {-1, 0});
    stream->wait();
    ring.pass(out.get(), in.get(), bytes, 0);
    expect_no_mismatch(stream->first_mismatch(in.get(), bytes, sent_by(ring.previous)),
                       "of a " + std::to_string(bytes) + "-byte message between device buffers");
  }
}

}  // namespace overlap::stack_probe
