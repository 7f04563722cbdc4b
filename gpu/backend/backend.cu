// The CUDA back end under nvcc, and the HIP back end under hipcc.
#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#include "gpu/backend/kernels.hpp"
#include "gpu/backend/vendor.hpp"
#include "gpu/device.hpp"

#define GPU_CALL(name, ...) check(GPU(name)(__VA_ARGS__), #name)

namespace overlap::gpu {
namespace {

constexpr unsigned kBlockThreads = 256;
// Enough threads to hide memory latency; with more, blocks would only queue.
constexpr unsigned kBlocksPerProcessor = 8;
// HIP takes fewer than 2^32 threads in a grid.
constexpr std::uint64_t kMostBlocks = 1U << 23;

void check(GPU(Error_t) status, const char* call) {
  if (status == GPU(Success)) return;
  throw std::runtime_error{std::string{vendor::kPrefix} + call +
                           " failed: " + GPU(GetErrorString)(status)};
}

// Releases ignore their status: they run in destructors, often while a failure is being reported.
Allocation allocate_on(int device, Memory memory, std::size_t bytes) {
  GPU_CALL(SetDevice, device);
  bytes = std::max<std::size_t>(bytes, 1);
  void* data = nullptr;
  if (memory == Memory::kPinned) {
    check(vendor::allocate_pinned(&data, bytes), "HostAlloc");
    return {data, [](void* it) { static_cast<void>(vendor::free_pinned(it)); }};
  }
  if (memory == Memory::kManaged) {
    GPU_CALL(MallocManaged, &data, bytes, GPU(MemAttachGlobal));
  } else {
    GPU_CALL(Malloc, &data, bytes);
  }
  return {data, [](void* it) { static_cast<void>(GPU(Free)(it)); }};
}

class VendorEvent final : public Event {
 public:
  VendorEvent(int device, GPU(Stream_t) stream, unsigned flags = 0)
      : device_{device}, stream_{stream} {
    GPU_CALL(SetDevice, device_);
    GPU_CALL(EventCreateWithFlags, &event_, GPU(EventDisableTiming) | flags);
  }
  ~VendorEvent() override { static_cast<void>(GPU(EventDestroy)(event_)); }
  VendorEvent(const VendorEvent&) = delete;
  VendorEvent& operator=(const VendorEvent&) = delete;

  void record() override {
    GPU_CALL(SetDevice, device_);
    GPU_CALL(EventRecord, event_, stream_);
  }
  bool reached() override {
    GPU_CALL(SetDevice, device_);
    const auto status = GPU(EventQuery)(event_);
    if (status == GPU(ErrorNotReady)) return false;
    check(status, "EventQuery");
    return true;
  }
  void synchronize() { GPU_CALL(EventSynchronize, event_); }

 private:
  int device_;
  GPU(Stream_t) stream_;
  GPU(Event_t) event_{};
};

class VendorStream final : public Stream {
 public:
  VendorStream(int device, unsigned processors)
      : device_{device},
        processors_{processors},
        result_{allocate_on(device, Memory::kDevice, sizeof(kernels::Word))} {
    // Non-blocking, or it would wait for whatever an MPI puts on the default stream.
    GPU_CALL(StreamCreateWithFlags, &stream_, GPU(StreamNonBlocking));
  }
  ~VendorStream() override {
    static_cast<void>(GPU(StreamSynchronize)(stream_));
    static_cast<void>(GPU(StreamDestroy)(stream_));
  }
  VendorStream(const VendorStream&) = delete;
  VendorStream& operator=(const VendorStream&) = delete;

  void copy(void* to, const void* from, std::size_t bytes) override {
    GPU_CALL(SetDevice, device_);
    GPU_CALL(MemcpyAsync, to, from, bytes, GPU(MemcpyDefault), stream_);
  }
  void copy_rows(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                 std::size_t width, std::size_t rows) override {
    if (rows == 1) return copy(to, from, width);  // A pitch has a limit, of about 2 GiB.
    GPU_CALL(SetDevice, device_);
    GPU_CALL(Memcpy2DAsync, to, to_pitch, from, from_pitch, width, rows, GPU(MemcpyDefault),
             stream_);
  }
  void copy_by_kernel(void* to, const void* from, std::size_t bytes) override {
    launch(kernels::copy, blocks_for(bytes), to, from, bytes);
  }
  void fill(void* data, std::size_t bytes, Pattern pattern) override {
    launch(kernels::fill, blocks_for(bytes), data, bytes, pattern);
  }
  std::optional<std::size_t> first_mismatch(const void* data, std::size_t bytes,
                                            Pattern pattern) override {
    GPU_CALL(SetDevice, device_);
    GPU_CALL(MemsetAsync, result(), 0xFF, sizeof(kernels::Word), stream_);
    launch(kernels::verify, blocks_for(bytes), data, bytes, pattern, result());
    kernels::Word first = 0;
    copy(&first, result(), sizeof first);
    wait();
    if (first >= bytes) return std::nullopt;
    return static_cast<std::size_t>(first);
  }
  void work(std::uint64_t units) override {
    const auto blocks = static_cast<unsigned>(std::clamp<std::uint64_t>(units, 1, kMostBlocks));
    launch(kernels::work, blocks, units, 0.999F, result());
  }
  void wait() override {
    GPU_CALL(SetDevice, device_);
    GPU_CALL(StreamSynchronize, stream_);
  }
  // Through an event, since the device's own flag would slow the MPI's waits too.
  void sleep() override {
    if (!alarm_) alarm_.emplace(device_, stream_, GPU(EventBlockingSync));
    alarm_->record();
    alarm_->synchronize();
  }
  std::unique_ptr<Event> make_event() override {
    return std::make_unique<VendorEvent>(device_, stream_);
  }
  void* native() override { return stream_; }

 private:
  template <typename... Arguments>
  void launch(void (*kernel)(Arguments...), unsigned blocks, Arguments... arguments) {
    GPU_CALL(SetDevice, device_);
    check(vendor::launch(kernel, blocks, kBlockThreads, stream_, arguments...), "LaunchKernel");
  }
  [[nodiscard]] unsigned blocks_for(std::size_t bytes) const {
    const std::size_t useful = bytes / sizeof(kernels::Word) / kBlockThreads + 1;
    return static_cast<unsigned>(std::min<std::size_t>(useful, processors_ * kBlocksPerProcessor));
  }
  kernels::Word* result() { return static_cast<kernels::Word*>(result_.get()); }

  int device_;
  unsigned processors_;
  Allocation result_;
  GPU(Stream_t) stream_{};
  std::optional<VendorEvent> alarm_;
};

class VendorDevice final : public Device {
 public:
  explicit VendorDevice(int index) : index_{index} {
    GPU_CALL(SetDevice, index_);
    GPU_CALL(Free, nullptr);  // Creates the context now: MPI_Init may look for it.
    GPU_CALL(GetDeviceProperties, &properties_, index_);
  }

  [[nodiscard]] std::string model() const override { return properties_.name; }
  [[nodiscard]] std::string bus_id() const override {
    std::array<char, 32> text{};
    GPU_CALL(DeviceGetPCIBusId, text.data(), static_cast<int>(text.size()), index_);
    return text.data();
  }
  [[nodiscard]] bool has_managed_memory() const override { return properties_.managedMemory != 0; }
  void select() override { GPU_CALL(SetDevice, index_); }
  std::size_t free_bytes() override {
    select();
    std::size_t free = 0;
    std::size_t total = 0;
    GPU_CALL(MemGetInfo, &free, &total);
    return free;
  }
  Allocation allocate(Memory memory, std::size_t bytes) override {
    return allocate_on(index_, memory, bytes);
  }
  Allocation pin(void* host, std::size_t bytes) override {
    select();
    GPU_CALL(HostRegister, host, bytes, GPU(HostRegisterPortable) | GPU(HostRegisterMapped));
    Allocation pinned{host, [](void* it) { static_cast<void>(GPU(HostUnregister)(it)); }};
    void* mapped = nullptr;
    GPU_CALL(HostGetDevicePointer, &mapped, host, 0);
    return {pinned, mapped};
  }
  bool enable_peer(int index) override {
    if (index == index_) return true;
    select();
    int possible = 0;
    GPU_CALL(DeviceCanAccessPeer, &possible, index_, index);
    if (possible == 0) return false;
    const auto status = GPU(DeviceEnablePeerAccess)(index, 0);
    if (status != GPU(ErrorPeerAccessAlreadyEnabled)) check(status, "DeviceEnablePeerAccess");
    return true;
  }
  std::unique_ptr<Stream> make_stream() override {
    return std::make_unique<VendorStream>(index_, properties_.multiProcessorCount);
  }

 private:
  int index_;
  vendor::Properties properties_{};
};

class VendorBackend final : public Backend {
 public:
  [[nodiscard]] bool is_real() const override { return vendor::kReal; }
  int device_count() override {
    int count = 0;
    GPU_CALL(GetDeviceCount, &count);
    if (count == 0) throw std::runtime_error{"the driver lists no device"};
    return count;
  }
  std::unique_ptr<Device> open(int index) override { return std::make_unique<VendorDevice>(index); }
};

}  // namespace
}  // namespace overlap::gpu

extern "C" __attribute__((visibility("default"))) overlap::gpu::Backend* overlap_gpu_backend(
    const char* version) {
  static overlap::gpu::VendorBackend backend;
  return std::strcmp(version, OVERLAP_VERSION) == 0 ? &backend : nullptr;
}
