#include "micro/harness/buffer.hpp"

#include <fmt/format.h>

#include <cstring>

#include "micro/harness/errors.hpp"

namespace overlap::micro {

Pattern pattern(int rank, Round round) {
  return {.base = static_cast<double>(1 + round % 65521 + 1009ULL * rank), .step = rank + 1.0};
}

Pattern byte_pattern(int rank, Round round) {
  Pattern values = pattern(rank, round);
  values.base += 0x1p52;  // From here on, a double's lowest bit counts ones.
  return values;
}

void Region::fill(Pattern values) const { gpu::fill(data_, bytes_, values); }

void Region::expect(Pattern values) const {
  if (const auto offset = gpu::first_mismatch(data_, bytes_, values)) {
    throw WrongData{fmt::format("byte {} of {} differs", *offset, bytes_)};
  }
}

Buffer::Buffer(std::size_t bytes) {
  constexpr std::size_t kPage = 4096;
  memory_.reset(std::aligned_alloc(kPage, (bytes / kPage + 1) * kPage));
  if (!memory_) throw std::runtime_error{fmt::format("no memory for a buffer of {} bytes", bytes)};
  std::memset(memory_.get(), 0, bytes);
  Region::operator=({memory_.get(), bytes});
}

}  // namespace overlap::micro
