// Runs a test on the stand-in or, where TEST_REAL_GPU is set, on the machine's own GPU.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <vector>

#include "gpu/runtime.hpp"

namespace overlap::gpu {

class DeviceTest : public testing::Test {
 protected:
  void SetUp() override {
    const bool real = std::getenv("TEST_REAL_GPU") != nullptr;
    try {
      runtime_ = load_runtime(std::nullopt, real ? REAL_MODULES : STAND_IN_MODULES);
    } catch (const std::runtime_error& error) {
      if (real) GTEST_SKIP() << error.what();
      throw;
    }
    ASSERT_EQ(runtime_.backend->is_real(), real);
    device_ = runtime_.backend->open(runtime_.device_count - 1);
    stream_ = device_->make_stream();
  }

  std::vector<std::byte> download(const void* data, std::size_t bytes) {
    std::vector<std::byte> host(bytes);
    stream_->copy(host.data(), data, bytes);
    stream_->wait();
    return host;
  }
  void upload(void* data, const std::vector<std::byte>& host) {
    stream_->copy(data, host.data(), host.size());
    stream_->wait();
  }

  Runtime runtime_{};
  std::unique_ptr<Device> device_;
  std::unique_ptr<Stream> stream_;
};

inline std::byte* bytes_of(const Allocation& memory) {
  return static_cast<std::byte*>(memory.get());
}

}  // namespace overlap::gpu
