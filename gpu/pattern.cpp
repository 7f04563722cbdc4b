#include "gpu/pattern.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

namespace overlap::gpu {
namespace {

// One period of a pattern, so that long buffers go at the speed of memcpy and memcmp.
class Period {
 public:
  static constexpr std::size_t kBytes = kPatternPeriod * sizeof(double);

  Period(Pattern pattern, std::size_t bytes) : pattern_{pattern}, bytes_{bytes} {
    const std::size_t count = std::min(kPatternPeriod, bytes / sizeof(double) + 1);
    for (std::size_t i = 0; i < count; ++i) values_[i] = pattern.at(i);
    std::fill_n(gap_.begin(), std::min(kBytes, pattern.run_bytes), std::byte{pattern.gap});
  }

  // What belongs at this offset of the buffer, and as much after it as is in one piece here.
  [[nodiscard]] std::span<const std::byte> from(std::size_t at) const {
    std::size_t length = std::min(kBytes - at % kBytes, bytes_ - at);
    if (const std::size_t run = pattern_.run_bytes) length = std::min(length, run - at % run);
    if (pattern_.is_gap(at)) return {gap_.data(), length};
    return std::as_bytes(std::span{values_}).subspan(at % kBytes, length);
  }

 private:
  Pattern pattern_;
  std::size_t bytes_;
  std::array<double, kPatternPeriod> values_;
  std::array<std::byte, kBytes> gap_;
};

}  // namespace

void fill(void* data, std::size_t bytes, Pattern pattern) {
  const Period period{pattern, bytes};
  for (std::size_t at = 0; at < bytes;) {
    const std::span piece = period.from(at);
    std::memcpy(static_cast<std::byte*>(data) + at, piece.data(), piece.size());
    at += piece.size();
  }
}

std::optional<std::size_t> first_mismatch(const void* data, std::size_t bytes, Pattern pattern) {
  const Period period{pattern, bytes};
  for (std::size_t at = 0; at < bytes;) {
    const std::byte* found = static_cast<const std::byte*>(data) + at;
    const std::span piece = period.from(at);
    if (std::memcmp(found, piece.data(), piece.size()) != 0) {
      return at + (std::mismatch(found, found + piece.size(), piece.data()).first - found);
    }
    at += piece.size();
  }
  return std::nullopt;
}

}  // namespace overlap::gpu
