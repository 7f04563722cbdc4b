// Memory that an operation sends from or receives into, and the values that go in it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "gpu/device.hpp"
#include "gpu/pattern.hpp"
#include "micro/job/job.hpp"

namespace overlap::micro {

using gpu::Pattern;
// Counts samples, so that stale data from the last one is wrong data in this one.
using Round = std::uint64_t;

// Small whole numbers, so that sums over many ranks are exact.
Pattern pattern(int rank, Round round);
// For data that is only copied: even the first byte of a value changes with the rank and round.
Pattern byte_pattern(int rank, Round round);

// Debian's MPICH 4.0.2 reads the wrong address in a window whose base is not 16-byte aligned, so
// windows and their slots are padded; to a cache line, so that slots do not share one.
constexpr std::size_t padded(std::size_t bytes) { return (bytes + 63) / 64 * 64; }

// Where a buffer lives: on the host, unless there is a device.
struct Place {
  gpu::Device* device = nullptr;
  gpu::Stream* stream = nullptr;  // Of that device; it fills and checks the buffer.
  gpu::Memory memory = gpu::Memory::kDevice;
};

Place place_of(const Job& job, Space space);

// Memory that somebody else owns. With a stream, only that stream's kernels touch it.
class Region {
 public:
  Region() = default;
  Region(void* data, std::size_t bytes, gpu::Stream* stream = nullptr)
      : data_{static_cast<std::byte*>(data)}, bytes_{bytes}, stream_{stream} {}

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  // Number `index` in a row of padded slots of `bytes` each.
  [[nodiscard]] Region slot(std::size_t index, std::size_t bytes) const {
    return {data_ + index * padded(bytes), bytes, stream_};
  }
  // The same, where they lie end to end.
  [[nodiscard]] Region block(std::size_t index, std::size_t bytes) const {
    return {data_ + index * bytes, bytes, stream_};
  }

  // The same memory as runs of that size, each followed by a gap. With 0 it has no gaps.
  [[nodiscard]] Region in_runs(std::size_t run_bytes) const {
    Region strided = *this;
    strided.run_bytes_ = run_bytes;
    return strided;
  }

  // A source and a destination have different bytes in their gaps, so a gap that moves is noticed.
  void fill(Pattern values) const;
  void fill_destination(Pattern values = {0, 0}) const;
  // Of a destination. Throws WrongData.
  void expect(Pattern values) const;

 private:
  void write(Pattern values) const;

  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
  gpu::Stream* stream_ = nullptr;
  std::size_t run_bytes_ = 0;
};

// Zeroed, so that no sample pays for page faults. On the host it has its pages to itself.
class Buffer : public Region {
 public:
  explicit Buffer(std::size_t bytes, const Place& place = {});

 private:
  gpu::Allocation memory_;
};

}  // namespace overlap::micro
