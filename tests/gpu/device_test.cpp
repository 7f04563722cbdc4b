#include <chrono>
#include <ctime>

#include "gpu/work.hpp"
#include "tests/gpu/fixture.hpp"

namespace overlap::gpu {
namespace {

constexpr Pattern kSample{1234567, 89};

TEST_F(DeviceTest, FillsAsTheHostDoesAtAnySizeAndAlignment) {
  for (const Memory memory : {Memory::kDevice, Memory::kPinned, Memory::kManaged}) {
    for (const std::size_t size : {1, 8, 13, 8169, 300001}) {
      for (const std::size_t offset : {0, 3, 8}) {
        const Allocation data = device_->allocate(memory, offset + size + 1);
        std::vector expected(offset + size + 1, std::byte{0xEE});
        upload(data.get(), expected);
        stream_->fill(bytes_of(data) + offset, size, kSample);
        fill(&expected[offset], size, kSample);
        EXPECT_TRUE(download(data.get(), expected.size()) == expected) << size << "+" << offset;
      }
    }
  }
}

TEST_F(DeviceTest, ManagedMemoryOnAmdNeedsXnack) {
  unsetenv("HSA_XNACK");
  EXPECT_EQ(why_no_managed_memory(Vendor::kCuda, *device_), std::nullopt);
  EXPECT_TRUE(why_no_managed_memory(Vendor::kRocm, *device_).value_or("").ends_with("HSA_XNACK=1"));
  setenv("HSA_XNACK", "0", 1);
  EXPECT_NE(why_no_managed_memory(Vendor::kRocm, *device_), std::nullopt);
  setenv("HSA_XNACK", "1", 1);
  EXPECT_EQ(why_no_managed_memory(Vendor::kRocm, *device_), std::nullopt);
}

TEST_F(DeviceTest, NamesTheFirstWrongByte) {
  for (const std::size_t size : {1, 8, 13, 300001}) {
    for (const std::size_t offset : {0, 3}) {
      const Allocation memory = device_->allocate(Memory::kDevice, offset + size);
      std::byte* data = bytes_of(memory) + offset;
      std::vector<std::byte> host(size);
      fill(host.data(), size, kSample);
      upload(data, host);
      EXPECT_EQ(stream_->first_mismatch(data, size, kSample), std::nullopt);
      for (const std::size_t wrong : {size - 1, size / 2, size / 3}) {
        host[wrong] = std::byte{0xEE};
        upload(data, host);
        EXPECT_EQ(stream_->first_mismatch(data, size, kSample), wrong);
      }
    }
  }
}

TEST_F(DeviceTest, CopiesByKernelFromPinnedMemory) {
  constexpr std::size_t kSize = 100003;
  std::vector<std::byte> host(kSize + 16);
  const Allocation mapped = device_->pin(host.data(), host.size());
  const Allocation target = device_->allocate(Memory::kDevice, kSize + 16);
  for (const auto& [from, to] : {std::pair{0, 0}, {1, 0}, {0, 8}}) {
    const Pattern pattern{1000.0 + from + to, 3};
    fill(&host[from], kSize, pattern);
    stream_->copy_by_kernel(bytes_of(target) + to, bytes_of(mapped) + from, kSize);
    EXPECT_EQ(stream_->first_mismatch(bytes_of(target) + to, kSize, pattern), std::nullopt);
  }
}

TEST_F(DeviceTest, AnEventFollowsWhatCameBeforeIt) {
  const Allocation pinned = device_->allocate(Memory::kPinned, 4096);
  const auto event = stream_->make_event();
  stream_->work(100);
  stream_->fill(pinned.get(), 4096, kSample);
  event->record();
  while (!event->reached()) continue;
  EXPECT_EQ(first_mismatch(pinned.get(), 4096, kSample), std::nullopt);
}

TEST_F(DeviceTest, AnAllocationThatCannotFitNamesTheCall) {
  try {
    device_->allocate(Memory::kDevice, std::size_t{1} << 50);
    FAIL();
  } catch (const std::runtime_error& error) {
    EXPECT_NE(std::string{error.what()}.find("Malloc failed"), std::string::npos) << error.what();
  }
}

// Only a lower bound: a busy machine lengthens the work, but the optimiser must not remove it.
TEST_F(DeviceTest, WorkTakesTime) {
  using namespace std::chrono_literals;
  Work work{*device_};
  const auto begin = std::chrono::steady_clock::now();
  work.run(40ms);
  EXPECT_GT(std::chrono::steady_clock::now() - begin, 4ms);
}

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

// CPU time, which a busy machine does not lengthen. A thread that spins would use all 100 ms.
TEST_F(DeviceTest, TheCallerSleepsWhileTheDeviceWorks) {
  Work work{*device_};
  const double before = thread_seconds();
  work.run(std::chrono::milliseconds{100});
  EXPECT_LT(thread_seconds() - before, 0.01);
}

TEST_F(DeviceTest, TheCallerCanTestMeanwhileUntilItDeclines) {
  Work work{*device_};
  int calls = 0;
  work.run(std::chrono::milliseconds{40}, std::chrono::microseconds{1},
           [&] { return ++calls < 0; });
  EXPECT_EQ(calls, 1);
}

using StandInDeathTest = DeviceTest;

TEST_F(StandInDeathTest, TheHostCannotTouchDeviceMemory) {
  const Allocation data = device_->allocate(Memory::kDevice, 8);
  EXPECT_DEATH(first_mismatch(data.get(), 8, kSample), "");
}

TEST(Runtime, SaysHowToGetAMissingBackEnd) {
  try {
    load_runtime(Vendor::kRocm, "/nonexistent");
    FAIL();
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(),
                 "no rocm device: this build lacks the back end liboverlap_rocm.so "
                 "(configure with -DOVERLAP_HIP=ON)");
  }
}

}  // namespace
}  // namespace overlap::gpu
