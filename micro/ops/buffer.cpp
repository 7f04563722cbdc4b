#include "micro/ops/buffer.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "micro/cli/errors.hpp"
#include "micro/job/accelerator.hpp"

namespace overlap::micro {
namespace {

// As doubles these are 32.5 and 0.0005, so adding one to the other changes it.
constexpr unsigned char kSourceGap = 0x40;
constexpr unsigned char kDestinationGap = 0x3F;

}  // namespace

Pattern pattern(int rank, Round round) {
  return {.base = static_cast<double>(1 + round % 65521 + 1009ULL * rank), .step = rank + 1.0};
}

Pattern byte_pattern(int rank, Round round) {
  Pattern values = pattern(rank, round);
  values.base += 0x1p52;  // From here on, a double's lowest bit counts ones.
  return values;
}

Place place_of(const Job& job, Space space) {
  if (space == Space::host) return {};
  return {&job.gpu->device(), &job.gpu->stream(),
          space == Space::managed ? gpu::Memory::kManaged : gpu::Memory::kDevice};
}

void Region::fill(Pattern values) const {
  write({values.base, values.step, run_bytes_, kSourceGap});
}

void Region::fill_destination(Pattern values) const {
  write({values.base, values.step, run_bytes_, kDestinationGap});
}

void Region::write(Pattern values) const {
  if (stream_ == nullptr) return gpu::fill(data_, bytes_, values);
  stream_->fill(data_, bytes_, values);
  stream_->wait();
}

void Region::expect(Pattern values) const {
  values.run_bytes = run_bytes_;
  values.gap = kDestinationGap;
  const auto offset = stream_ == nullptr ? gpu::first_mismatch(data_, bytes_, values)
                                         : stream_->first_mismatch(data_, bytes_, values);
  if (!offset) return;
  throw WrongData{fmt::format("byte {} of {} differs{}", *offset, bytes_,
                              values.is_gap(*offset) ? ", in a gap between blocks" : "")};
}

Buffer::Buffer(std::size_t bytes, const Place& place) {
  if (place.device != nullptr) {
    memory_ = place.device->allocate(place.memory, bytes);
    Region::operator=({memory_.get(), bytes, place.stream});
    fill({0, 0});
    return;
  }
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  memory_.reset(std::aligned_alloc(page, (bytes / page + 1) * page), std::free);
  if (!memory_) throw std::runtime_error{fmt::format("no memory for a buffer of {} bytes", bytes)};
  std::memset(memory_.get(), 0, bytes);
  Region::operator=({memory_.get(), bytes});
}

}  // namespace overlap::micro
