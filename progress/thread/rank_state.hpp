// What belongs to a thread, and what ours must therefore take from the rank to act in its name: the
// floating-point modes, the CUDA context and the HIP device. It never starts a GPU's run time.
#pragma once

#include <atomic>
#include <cfenv>
#include <cstdint>
#include <cstring>

#include "progress/loader/object.hpp"

namespace overlap::progress {

// The gate orders a capture before the burst that adopts it, so all accesses are relaxed.
class RankState {
 public:
  // For the program's threads.

  // For each object that is loaded.
  static void after_load(const loader::Object& object);
  // UCX and libfabric start the layer below HIP too, so only until then does it show HIP's use.
  static void before_mpi_init();
  // Finds the run times and keeps them loaded. That would run the constructors of one which is
  // still being loaded, so then it is only for the object around `initialising`.
  static void find_gpus(const void* initialising = nullptr);

  void capture() {
    femode_t modes{};
    fegetmode(&modes);
    std::uint64_t bits = 0;
    static_assert(sizeof modes <= sizeof bits);
    std::memcpy(&bits, &modes, sizeof modes);
    if (bits != modes_.load(std::memory_order_relaxed)) {
      modes_.store(bits, std::memory_order_relaxed);
    }
    if (gpu_is_loaded()) ask_gpus();
  }
  [[gnu::always_inline]] static bool gpu_is_loaded() {
    return gpu_loaded_.load(std::memory_order_acquire);
  }
  // Whether the program has chosen a GPU.
  [[nodiscard]] bool uses_gpu() const {
    return context_.load(std::memory_order_relaxed) != nullptr ||
           device_.load(std::memory_order_relaxed) >= 0;
  }

  // For the progress thread.
  void adopt() const;

 private:
  void ask_gpus();

  std::atomic<std::uint64_t> modes_{0};
  std::atomic<void*> context_{nullptr};
  std::atomic<int> device_{-1};
  // Set after the run time's functions are.
  static inline constinit std::atomic<bool> gpu_loaded_{false};
};

}  // namespace overlap::progress
