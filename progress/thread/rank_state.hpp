// What belongs to a thread, and what ours must therefore take from the rank to act in its name: the
// floating-point modes, the CUDA context and the HIP device.
#pragma once

#include <atomic>
#include <cfenv>
#include <cstdint>
#include <cstring>

namespace overlap::progress {

// The gate orders a capture before the burst that adopts it, so all accesses are relaxed.
class RankState {
 public:
  // For the program's threads.

  // Looks for GPU run times that the program has loaded. It never loads or initialises one.
  void find_gpus();
  [[nodiscard]] bool has_gpu() const { return has_gpu_.load(std::memory_order_relaxed); }
  [[gnu::always_inline]] void capture() {
    femode_t modes{};
    fegetmode(&modes);
    std::uint64_t bits = 0;
    static_assert(sizeof modes <= sizeof bits);
    std::memcpy(&bits, &modes, sizeof modes);
    if (bits != modes_.load(std::memory_order_relaxed)) {
      modes_.store(bits, std::memory_order_relaxed);
    }
    if (has_gpu()) [[unlikely]] {
      capture_gpus();
    }
  }

  // For the progress thread.
  void adopt() const;

 private:
  void capture_gpus();

  std::atomic<std::uint64_t> modes_{0};
  std::atomic<void*> context_{nullptr};
  std::atomic<int> device_{-1};

  std::atomic<unsigned long long> objects_seen_{0};
  std::atomic<bool> has_gpu_{false};
  std::atomic<int (*)(void**)> get_context_{nullptr};
  std::atomic<int (*)(void*)> set_context_{nullptr};
  std::atomic<int (*)(int*)> get_device_{nullptr};
  std::atomic<int (*)(int)> set_device_{nullptr};
  std::atomic<int (*)(int, void*)> ask_hsa_{nullptr};
};

}  // namespace overlap::progress
