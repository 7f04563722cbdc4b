#include "gpu/pipeline.hpp"

#include <algorithm>
#include <stdexcept>

namespace overlap::gpu {
namespace {

// Filling and draining the pipeline costs two slices' time: 3% with this many.
constexpr std::size_t kSlicesWanted = 64;
// A shorter slice is mostly the fixed cost of its copies and its message.
constexpr std::size_t kShortestSlice = 256 << 10;
// A longer one gains nothing, and pins more memory.
constexpr std::size_t kLongestSlice = 8 << 20;
// Two for each stage, which is under a tenth of kSlicesWanted.
constexpr std::size_t kSlots = 6;
// Slices hold whole doubles, for reductions, and start on page boundaries of their block.
constexpr std::size_t kSliceUnit = 4096;

std::size_t slice_for(const Layout& layout) {
  const std::size_t even = layout.block_bytes / kSlicesWanted / kSliceUnit * kSliceUnit;
  const std::size_t wanted = std::clamp(even, kShortestSlice, kLongestSlice);
  const std::size_t run = std::max<std::size_t>(layout.run_bytes, 1);
  return std::min(layout.block_bytes, std::max(run, wanted / run * run));
}

// Of a slice. A contiguous one is a single row.
std::size_t row_bytes(const Layout& layout, std::size_t length) {
  return layout.run_bytes == 0 ? length : layout.run_bytes;
}

bool has_passed(const std::unique_ptr<Event>& event) { return !event || event->reached(); }

}  // namespace

Slicing::Slicing(const Layout& layout)
    : slice_bytes{slice_for(layout)},
      slices_per_message{slice_bytes == 0 ? 1 : (layout.block_bytes - 1) / slice_bytes + 1},
      slices{slices_per_message * layout.messages},
      slots{std::min(slices, std::max(kSlots, layout.messages))},
      pinned_bytes{slots * (layout.send_blocks + layout.receive_blocks) * slice_bytes} {}

Pipeline::Pipeline(Device* device, const Layout& layout, Channel& channel)
    : layout_{layout},
      slicing_{layout},
      channel_{channel},
      slots_(slicing_.slots),
      downloading_{slicing_.slices},
      started_{slicing_.slices},
      uploading_{slicing_.slices},
      done_{slicing_.slices} {
  if (device == nullptr) {
    if (std::max(layout.send_blocks, layout.receive_blocks) > 1) {
      throw std::invalid_argument{"host memory of several blocks cannot be sliced in place"};
    }
    return;
  }
  pinned_ = device->allocate(Memory::kPinned, slicing_.pinned_bytes);
  if (layout.send_bytes() > 0) to_host_ = device->make_stream();
  if (layout.receive_bytes() > 0) to_device_ = device->make_stream();
  auto* next = static_cast<std::byte*>(pinned_.get());
  for (Slot& slot : slots_) {
    slot.send = next;
    slot.receive = slot.send + layout.send_blocks * slicing_.slice_bytes;
    next = slot.receive + layout.receive_blocks * slicing_.slice_bytes;
    if (to_host_) slot.downloaded = to_host_->make_event();
    if (to_device_) slot.uploaded = to_device_->make_event();
  }
}

void Pipeline::begin(void* send, void* receive) {
  send_ = static_cast<std::byte*>(send);
  receive_ = static_cast<std::byte*>(receive);
  downloading_ = started_ = uploading_ = done_ = 0;
  advance();
}

bool Pipeline::advance() {
  // From the last stage to the first, so that a slot which comes free is refilled in this call.
  while (uploading_ < started_ && channel_.finished(uploading_ % slots_.size())) {
    upload(uploading_++);
  }
  while (done_ < uploading_ && has_passed(slot_of(done_).uploaded)) ++done_;
  while (downloading_ < std::min(slicing_.slices, done_ + slots_.size())) download(downloading_++);
  for (; started_ < downloading_ && has_passed(slot_of(started_).downloaded); ++started_) {
    const Slot& slot = slot_of(started_);
    channel_.start(started_ % slots_.size(), slot.send, slot.receive, length_of(started_));
  }
  return done_ == slicing_.slices;
}

std::size_t Pipeline::length_of(std::size_t slice) const {
  const std::size_t begin = slice % slicing_.slices_per_message * slicing_.slice_bytes;
  return std::min(slicing_.slice_bytes, layout_.block_bytes - begin);
}

std::size_t Pipeline::offset_of(std::size_t slice, std::size_t block, std::size_t blocks) const {
  const std::size_t message = slice / slicing_.slices_per_message;
  return layout_.extent((message * blocks + block) * layout_.block_bytes +
                        slice % slicing_.slices_per_message * slicing_.slice_bytes);
}

void Pipeline::download(std::size_t slice) {
  Slot& slot = slot_of(slice);
  if (!pinned_) {
    if (layout_.send_blocks > 0) slot.send = send_ + offset_of(slice, 0, 1);
    if (layout_.receive_blocks > 0) slot.receive = receive_ + offset_of(slice, 0, 1);
  }
  if (!to_host_) return;
  const std::size_t length = length_of(slice);
  const std::size_t row = row_bytes(layout_, length);
  for (std::size_t block = 0; block < layout_.send_blocks; ++block) {
    to_host_->copy_rows(slot.send + block * length, row,
                        send_ + offset_of(slice, block, layout_.send_blocks), layout_.extent(row),
                        row, length / row);
  }
  slot.downloaded->record();
}

void Pipeline::upload(std::size_t slice) {
  if (!to_device_) return;
  Slot& slot = slot_of(slice);
  const std::size_t length = length_of(slice);
  const std::size_t row = row_bytes(layout_, length);
  for (std::size_t block = 0; block < layout_.receive_blocks; ++block) {
    to_device_->copy_rows(receive_ + offset_of(slice, block, layout_.receive_blocks),
                          layout_.extent(row), slot.receive + block * length, row, row,
                          length / row);
  }
  slot.uploaded->record();
}

}  // namespace overlap::gpu
