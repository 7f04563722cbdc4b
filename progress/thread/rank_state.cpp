#include "progress/thread/rank_state.hpp"

#include "progress/loader/objects.hpp"

namespace overlap::progress {
namespace {

template <class Function>
void find_function(std::atomic<Function*>& result, const char* library, const char* name) {
  if (result.load() != nullptr) return;
  result = reinterpret_cast<Function*>(loader::find_in_loaded(library, name));
}

}  // namespace

void RankState::find_gpus() {
  const unsigned long long loaded = loader::objects_ever_loaded();
  if (objects_seen_.load() == loaded) return;
  // The setters first: another thread takes a getter as the sign that both are there.
  find_function(set_context_, "libcuda.so", "cuCtxSetCurrent");
  find_function(get_context_, "libcuda.so", "cuCtxGetCurrent");
  find_function(ask_hsa_, "libhsa-runtime64.so", "hsa_system_get_info");
  find_function(set_device_, "libamdhip64.so", "hipSetDevice");
  find_function(get_device_, "libamdhip64.so", "hipGetDevice");
  has_gpu_ = get_context_.load() != nullptr || get_device_.load() != nullptr;
  objects_seen_ = loaded;
}

void RankState::capture_gpus() {
  // Before cuInit this fails, and changes nothing. A thread with no context leaves the last one.
  void* context = nullptr;
  if (auto* get = get_context_.load(); get != nullptr && get(&context) == 0 && context != nullptr) {
    context_.store(context, std::memory_order_relaxed);
  }
  // hipGetDevice would initialise HIP, perhaps before the program has chosen the visible devices.
  // The layer below it answers without doing so.
  constexpr int kHsaMajorVersion = 0;
  std::uint16_t version = 0;
  auto* const ask_hsa = ask_hsa_.load();
  auto* const get = get_device_.load();
  if (get == nullptr || (ask_hsa != nullptr && ask_hsa(kHsaMajorVersion, &version) != 0)) return;
  if (int device = -1; get(&device) == 0) device_.store(device, std::memory_order_relaxed);
}

void RankState::adopt() const {
  thread_local std::uint64_t own_modes = ~std::uint64_t{0};
  thread_local void* own_context = nullptr;
  thread_local int own_device = -1;

  if (const std::uint64_t bits = modes_.load(std::memory_order_relaxed); bits != own_modes) {
    femode_t modes{};
    std::memcpy(&modes, &bits, sizeof modes);
    feclearexcept(FE_ALL_EXCEPT);  // A flag of our own would trap before the traps are off again.
    fesetmode(&modes);
    // The program may have switched its traps off since its last MPI call.
    fedisableexcept(FE_ALL_EXCEPT);
    own_modes = bits;
  }
  if (void* context = context_.load(std::memory_order_relaxed); context != own_context) {
    set_context_.load()(own_context = context);
  }
  if (const int device = device_.load(std::memory_order_relaxed); device != own_device) {
    set_device_.load()(own_device = device);
  }
}

}  // namespace overlap::progress
