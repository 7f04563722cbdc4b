#include "gpu/pattern.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace overlap::gpu {
namespace {

// One period of a pattern, so that long buffers go at the speed of memcpy and memcmp.
class Period {
 public:
  static constexpr std::size_t kBytes = kPatternPeriod * sizeof(double);

  Period(Pattern pattern, std::size_t bytes) {
    const std::size_t count = std::min(kPatternPeriod, bytes / sizeof(double) + 1);
    for (std::size_t i = 0; i < count; ++i) values_[i] = pattern.at(i);
  }
  [[nodiscard]] const std::byte* bytes() const {
    return reinterpret_cast<const std::byte*>(values_.data());
  }

 private:
  std::array<double, kPatternPeriod> values_;
};

}  // namespace

void fill(void* data, std::size_t bytes, Pattern pattern) {
  const Period period{pattern, bytes};
  for (std::size_t at = 0; at < bytes; at += Period::kBytes) {
    std::memcpy(static_cast<std::byte*>(data) + at, period.bytes(),
                std::min(Period::kBytes, bytes - at));
  }
}

std::optional<std::size_t> first_mismatch(const void* data, std::size_t bytes, Pattern pattern) {
  const Period period{pattern, bytes};
  for (std::size_t at = 0; at < bytes; at += Period::kBytes) {
    const std::byte* found = static_cast<const std::byte*>(data) + at;
    const std::size_t length = std::min(Period::kBytes, bytes - at);
    if (std::memcmp(found, period.bytes(), length) == 0) continue;
    return at + (std::mismatch(found, found + length, period.bytes()).first - found);
  }
  return std::nullopt;
}

}  // namespace overlap::gpu
