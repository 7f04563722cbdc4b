// The data that every benchmark sends and checks, the same on the host and on a device.
#pragma once

#include <cstddef>
#include <optional>

namespace overlap::gpu {

// A prime, so that a block which lands a power of two away from its place is noticed.
inline constexpr std::size_t kPatternPeriod = 1021;

// Double number i of a buffer is base + step * (i % kPatternPeriod). With whole numbers, a sum of
// patterns is exactly a pattern, in whatever order it is added. A buffer whose size is not a
// multiple of 8 ends with the leading bytes of the next value.
struct Pattern {
  double base;
  double step;
  // If not 0, every second run of so many bytes is a gap, and holds `gap` in place of the values.
  std::size_t run_bytes = 0;
  unsigned char gap = 0;

  [[nodiscard]] constexpr bool is_gap(std::size_t offset) const {
    return run_bytes != 0 && offset / run_bytes % 2 == 1;
  }
  [[nodiscard]] constexpr double at(std::size_t index) const {
    return base + step * static_cast<double>(index % kPatternPeriod);
  }
};

// Both take host memory of any alignment.
void fill(void* data, std::size_t bytes, Pattern pattern);
// The offset of the first byte that differs.
std::optional<std::size_t> first_mismatch(const void* data, std::size_t bytes, Pattern pattern);

}  // namespace overlap::gpu
