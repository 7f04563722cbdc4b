#include "gpu/pipeline.hpp"

#include <cstring>
#include <map>

#include "tests/gpu/fixture.hpp"

namespace overlap::gpu {
namespace {

// Sends to itself, with the blocks reversed. It touches the data only as it finishes, late, so a
// slot that is reused or uploaded too soon gives wrong data.
class Mirror final : public Channel {
 public:
  explicit Mirror(std::size_t blocks) : blocks_{blocks} {}

  void start(std::size_t slot, void* send, void* receive, std::size_t block_bytes) override {
    const Slice slice{static_cast<std::byte*>(send), static_cast<std::byte*>(receive), block_bytes};
    EXPECT_TRUE(pending_.emplace(slot, slice).second);
    lengths.push_back(block_bytes);
    most_in_flight = std::max(most_in_flight, pending_.size());
  }
  bool finished(std::size_t slot) override {
    if (++polls_ % 5 != 0) return false;
    const auto [send, receive, bytes] = pending_.at(slot);
    for (std::size_t i = 0; i < blocks_; ++i) {
      std::memcpy(receive + i * bytes, send + (blocks_ - 1 - i) * bytes, bytes);
    }
    pending_.erase(slot);
    return true;
  }

  std::vector<std::size_t> lengths;
  std::size_t most_in_flight = 0;

 private:
  struct Slice {
    std::byte* send;
    std::byte* receive;
    std::size_t bytes;
  };
  std::size_t blocks_;
  std::map<std::size_t, Slice> pending_;
  int polls_ = 0;
};

void run_to_end(Pipeline& pipeline, void* send, void* receive) {
  pipeline.begin(send, receive);
  while (!pipeline.advance()) continue;
}

TEST_F(DeviceTest, PipelineDeliversEveryBlockOfEveryMessage) {
  for (const Layout layout :
       {Layout{1, 1, 1}, {262145, 3, 3}, {2000003, 1, 1}, {300000, 2, 2, 5}}) {
    const Allocation send = device_->allocate(Memory::kDevice, layout.send_bytes());
    const Allocation receive = device_->allocate(Memory::kDevice, layout.receive_bytes());
    const std::size_t size = layout.block_bytes;
    const std::size_t blocks = layout.send_blocks;
    Mirror channel{blocks};
    Pipeline pipeline{device_.get(), layout, channel};
    for (const double round : {1, 2}) {
      const auto pattern = [&](std::size_t i) { return Pattern{static_cast<double>(i), round}; };
      for (std::size_t i = 0; i < blocks * layout.messages; ++i) {
        stream_->fill(bytes_of(send) + i * size, size, pattern(i));
      }
      stream_->wait();
      run_to_end(pipeline, send.get(), receive.get());
      for (std::size_t i = 0; i < blocks * layout.messages; ++i) {
        const std::size_t source = i / blocks * blocks + (blocks - 1 - i % blocks);
        EXPECT_EQ(stream_->first_mismatch(bytes_of(receive) + i * size, size, pattern(source)),
                  std::nullopt);
      }
    }
  }
}

TEST_F(DeviceTest, PipelineMovesRunsAndLeavesTheGaps) {
  for (const std::size_t run : {3, 1000, 300000}) {
    const Layout layout{600000, 1, 1, 1, run};
    const std::size_t bytes = layout.send_bytes();
    const Allocation send = device_->allocate(Memory::kDevice, bytes);
    const Allocation receive = device_->allocate(Memory::kDevice, bytes);
    stream_->fill(send.get(), bytes, {3, 5, run, 1});
    stream_->fill(receive.get(), bytes, {0, 0, run, 2});
    stream_->wait();
    Mirror channel{1};
    Pipeline pipeline{device_.get(), layout, channel};
    run_to_end(pipeline, send.get(), receive.get());
    EXPECT_EQ(stream_->first_mismatch(receive.get(), bytes, {3, 5, run, 2}), std::nullopt);
    EXPECT_EQ(stream_->first_mismatch(receive.get(), bytes, {3, 5, run, 1}), run);
  }
}

TEST(Pipeline, SlicesHostMemoryInPlaceWithSeveralSlicesInFlight) {
  constexpr std::size_t kSlice = 256 << 10;
  const Layout layout{8 * kSlice + 5, 1, 1};
  std::vector<std::byte> send(layout.block_bytes);
  std::vector<std::byte> receive(layout.block_bytes);
  fill(send.data(), send.size(), {3, 5});
  Mirror channel{1};
  Pipeline pipeline{nullptr, layout, channel};
  EXPECT_TRUE(pipeline.advance());  // The progress thread may poll before anything is posted.
  run_to_end(pipeline, send.data(), receive.data());
  EXPECT_TRUE(receive == send);
  std::vector expected(8, kSlice);
  expected.push_back(5);
  EXPECT_EQ(channel.lengths, expected);
  EXPECT_EQ(channel.most_in_flight, 6);
}

TEST(Pipeline, PinsUnderATenthOfALargeBuffer) {
  for (std::size_t size = 16 << 20; size <= std::size_t{16} << 30; size = size * 3 / 2) {
    const Layout layout{size, 1, 4};
    const Slicing slicing{layout};
    EXPECT_LE(slicing.pinned_bytes * 10, layout.send_bytes() + layout.receive_bytes());
    EXPECT_EQ(slicing.slice_bytes % sizeof(double), 0);
  }
}

}  // namespace
}  // namespace overlap::gpu
