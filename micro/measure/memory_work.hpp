// Compute that is bound by memory: a fixed number of bytes are read and written back, so a transfer
// that takes bandwidth makes it longer.
#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace overlap::micro {

class MemoryWork {
 public:
  // What each computing thread allocates.
  static std::size_t bytes_per_thread();

  // Allocates, with every thread's pages near that thread.
  MemoryWork();
  // Call it on all ranks at once, since they share the bandwidth.
  void calibrate();
  // Each OpenMP thread does the work that takes `duration` when undisturbed.
  void run(std::chrono::nanoseconds duration);

 private:
  // A thread's memory. It goes on where it stopped, so that it never meets what is still cached.
  struct alignas(64) Lane {
    std::vector<std::uint64_t> words;
    std::size_t next = 0;

    void stream(std::size_t count);
  };

  void stream(std::size_t count);

  std::vector<Lane> lanes_;
  double words_per_ns_ = 0;
};

}  // namespace overlap::micro
