// Moves device buffers through a transport that knows only host memory. The data goes in slices,
// through a ring of pinned slots, so that copies to the host, the transport and copies to the
// device all run at once.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "gpu/device.hpp"

namespace overlap::gpu {

// One rank's part in an operation. Each message takes `send_blocks` blocks from the send buffer
// and puts `receive_blocks` into the receive buffer; blocks and messages lie end to end.
struct Layout {
  std::size_t block_bytes = 0;
  std::size_t send_blocks = 0;
  std::size_t receive_blocks = 0;
  std::size_t messages = 1;
  // If not 0, a block is made of runs of so many bytes, each followed by a gap of that size.
  std::size_t run_bytes = 0;

  // The memory that so many bytes of a block take up.
  [[nodiscard]] std::size_t extent(std::size_t bytes) const {
    return run_bytes == 0 ? bytes : 2 * bytes;
  }
  [[nodiscard]] std::size_t send_bytes() const {
    return extent(messages * send_blocks * block_bytes);
  }
  [[nodiscard]] std::size_t receive_bytes() const {
    return extent(messages * receive_blocks * block_bytes);
  }
};

// The transport. A slice is the same operation on shorter blocks. Slices start in order, and a
// slot is not used again before it has finished. Slices of device memory come without their
// gaps, and those of host memory with them.
class Channel {
 public:
  virtual ~Channel() = default;
  virtual void start(std::size_t slot, void* send, void* receive, std::size_t block_bytes) = 0;
  virtual bool finished(std::size_t slot) = 0;
};

// How a layout is cut. Slices depend on the sizes of a block and a run alone, so all ranks cut
// alike.
struct Slicing {
  explicit Slicing(const Layout& layout);

  std::size_t slice_bytes;
  std::size_t slices_per_message;
  std::size_t slices;
  std::size_t slots;
  std::size_t pinned_bytes;
};

// Not thread-safe: the owner and the progress thread take turns.
class Pipeline {
 public:
  // Without a device the buffers are host memory of one block at most. They are sliced in place,
  // to match a peer that stages.
  Pipeline(Device* device, const Layout& layout, Channel& channel);

  // The buffers must be ready on the device, and the last run must be over.
  void begin(void* send, void* receive);
  // Does all that needs no waiting. True once everything is sent and has reached the device.
  bool advance();

 private:
  struct Slot {
    std::byte* send = nullptr;
    std::byte* receive = nullptr;
    std::unique_ptr<Event> downloaded, uploaded;  // Null where there is nothing to copy.
  };

  Slot& slot_of(std::size_t slice) { return slots_[slice % slots_.size()]; }
  [[nodiscard]] std::size_t length_of(std::size_t slice) const;
  [[nodiscard]] std::size_t offset_of(std::size_t slice, std::size_t block,
                                      std::size_t blocks) const;
  void download(std::size_t slice);
  void upload(std::size_t slice);

  Layout layout_;
  Slicing slicing_;
  Channel& channel_;
  Allocation pinned_;
  std::unique_ptr<Stream> to_host_, to_device_;  // Two, so that both copy engines work.
  std::vector<Slot> slots_;
  std::byte* send_ = nullptr;
  std::byte* receive_ = nullptr;
  // How many slices have entered each stage: downloading_ >= started_ >= uploading_ >= done_.
  std::size_t downloading_, started_, uploading_, done_;
};

}  // namespace overlap::gpu
