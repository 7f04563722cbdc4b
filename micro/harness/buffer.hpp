// Memory that an operation sends from or receives into, and the values that go in it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "gpu/pattern.hpp"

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

// Memory that somebody else owns.
class Region {
 public:
  Region() = default;
  Region(void* data, std::size_t bytes) : data_{static_cast<std::byte*>(data)}, bytes_{bytes} {}

  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  // Number `index` in a row of padded slots of `bytes` each.
  [[nodiscard]] Region slot(std::size_t index, std::size_t bytes) const {
    return {data_ + index * padded(bytes), bytes};
  }

  void fill(Pattern values) const;
  // Throws WrongData.
  void expect(Pattern values) const;

 private:
  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
};

// Page-aligned, and touched, so that no sample pays for page faults.
class Buffer : public Region {
 public:
  explicit Buffer(std::size_t bytes);

 private:
  std::unique_ptr<void, void (*)(void*)> memory_{nullptr, std::free};
};

}  // namespace overlap::micro
