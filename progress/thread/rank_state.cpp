#include "progress/thread/rank_state.hpp"

#include <dlfcn.h>

#include "progress/loader/patch.hpp"

namespace overlap::progress {
namespace {

// The calls of one vendor, for its handle of a context or a device.
template <class Handle>
struct GpuCalls {
  std::atomic<int (*)(Handle*)> get;
  std::atomic<int (*)(Handle)> set;
  std::atomic<int (*)(int*)> exchange_capture_mode;

  // Returns whether they are there.
  bool find(std::string_view file, const void* initialising, std::array<const char*, 3> names) {
    if (get.load() != nullptr) return true;
    const auto library = loader::find_object([&](const loader::Object& object) {
      return object.file_name().starts_with(file) && object.find(names[1]) != nullptr &&
             (initialising == nullptr || object.contains(initialising));
    });
    if (!library || dlopen(library->path(), RTLD_LAZY | RTLD_NOLOAD) == nullptr) return false;
    exchange_capture_mode = reinterpret_cast<int (*)(int*)>(library->find(names[2]));
    set = reinterpret_cast<int (*)(Handle)>(library->find(names[1]));
    get = reinterpret_cast<int (*)(Handle*)>(library->find(names[0]));
    return true;
  }
  // While a program captures a graph in the global mode, most calls of any other thread would break
  // the capture, unless that thread has chosen the relaxed mode.
  void relax(bool& done) const {
    int relaxed = 2;
    auto* const exchange = exchange_capture_mode.load();
    if (!done && exchange != nullptr) done = exchange(&relaxed) == 0;
  }
};
constinit GpuCalls<void*> cuda{};
constinit GpuCalls<int> hip{};

// Any HIP call would start HIP, perhaps before the program has chosen the visible devices. So we
// make none before we have seen one of the program's.
constinit std::atomic<bool> hip_started{false};
constinit void *real_set_device = nullptr, *real_begin_capture = nullptr;

template <void** real, class... Arguments>
int note_start(Arguments... arguments) {
  const int result = reinterpret_cast<int (*)(Arguments...)>(*real)(arguments...);
  hip_started = true;
  return result;
}

}  // namespace

void RankState::after_load(const loader::Object& object) {
  if (!object.file_name().starts_with("libamdhip64")) return;
  loader::redefine(object, [&](std::string_view name, void* real) -> void* {
    if (!object.contains(real)) return nullptr;
    if (name == "hipSetDevice") {
      real_set_device = real;
      return reinterpret_cast<void*>(note_start<&real_set_device, int>);
    }
    if (name != "hipStreamBeginCapture") return nullptr;
    real_begin_capture = real;
    return reinterpret_cast<void*>(note_start<&real_begin_capture, void*, int>);
  });
}

void RankState::find_gpus(const void* initialising) {
  if (cuda.find("libcuda.so", initialising,
                {"cuCtxGetCurrent", "cuCtxSetCurrent", "cuThreadExchangeStreamCaptureMode"})) {
    gpu_loaded_ = true;
  }
  if (hip.find("libamdhip64", initialising,
               {"hipGetDevice", "hipSetDevice", "hipThreadExchangeStreamCaptureMode"})) {
    gpu_loaded_ = true;
  }
}

void RankState::before_mpi_init() {
  constexpr int kHsaMajorVersion = 0;
  std::uint16_t version = 0;
  auto* const ask = reinterpret_cast<int (*)(int, void*)>(
      loader::find_loaded("hsa_system_get_info", "libhsa-runtime64"));
  if (ask != nullptr && ask(kHsaMajorVersion, &version) == 0) hip_started = true;
}

void RankState::ask_gpus() {
  // Before cuInit this fails, and changes nothing. A thread with no context leaves the last one.
  void* context = nullptr;
  if (auto* get = cuda.get.load(); get != nullptr && get(&context) == 0 && context != nullptr) {
    context_.store(context, std::memory_order_relaxed);
  }
  auto* const get = hip_started.load() ? hip.get.load() : nullptr;
  if (int device = -1; get != nullptr && get(&device) == 0) {
    device_.store(device, std::memory_order_relaxed);
  }
}

void RankState::adopt() const {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local struct {
    std::uint64_t modes = ~std::uint64_t{0};
    void* context = nullptr;
    int device = -1;
    bool cuda_relaxed = false, hip_relaxed = false;
  } own;

  if (const std::uint64_t bits = modes_.load(std::memory_order_relaxed); bits != own.modes) {
    femode_t modes{};
    std::memcpy(&modes, &bits, sizeof modes);
    feclearexcept(FE_ALL_EXCEPT);  // A flag of our own would trap before the traps are off again.
    fesetmode(&modes);
    // The program may have switched its traps off since its last MPI call.
    fedisableexcept(FE_ALL_EXCEPT);
    own.modes = bits;
  }
  cuda.relax(own.cuda_relaxed);
  if (hip_started.load()) hip.relax(own.hip_relaxed);
  if (void* context = context_.load(std::memory_order_relaxed); context != own.context) {
    cuda.set.load()(own.context = context);
  }
  if (const int device = device_.load(std::memory_order_relaxed); device != own.device) {
    hip.set.load()(own.device = device);
  }
}

}  // namespace overlap::progress
