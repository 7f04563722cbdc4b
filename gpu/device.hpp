// All that the rest of the project knows about a GPU. A back end implements it in a module that
// is loaded at run time. Failures are std::runtime_error, and name the vendor's call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "gpu/pattern.hpp"

namespace overlap::gpu {

enum class Memory { kDevice, kPinned, kManaged };

// Dropping the last owner gives the memory back, or unpins it.
using Allocation = std::shared_ptr<void>;

// A movable mark in the stream that made it.
class Event {
 public:
  virtual ~Event() = default;
  virtual void record() = 0;
  // Whether the stream has passed the last record(). Never waits.
  virtual bool reached() = 0;
};

// A queue on one device. Calls return at once and take effect in order. Any thread may call, one
// at a time, and has the stream's device selected afterwards.
class Stream {
 public:
  virtual ~Stream() = default;
  // By the copy engine, between any two kinds of memory.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  // The same for `rows` rows of `width` bytes, which begin a pitch apart.
  virtual void copy_rows(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                         std::size_t width, std::size_t rows) = 0;
  // These three run kernels, so the device must be able to reach the memory.
  virtual void copy_by_kernel(void* to, const void* from, std::size_t bytes) = 0;
  virtual void fill(void* data, std::size_t bytes, Pattern pattern) = 0;
  // Waits for the answer.
  virtual std::optional<std::size_t> first_mismatch(const void* data, std::size_t bytes,
                                                    Pattern pattern) = 0;
  // So many units of arithmetic. Each is a short block, which runs wherever there is room.
  virtual void work(std::uint64_t units) = 0;
  // May spin, which notices the end soonest.
  virtual void wait() = 0;
  // Waits in the kernel, and so leaves the CPU to other threads.
  virtual void sleep() = 0;
  virtual std::unique_ptr<Event> make_event() = 0;
  // The vendor's handle, for its collective library.
  virtual void* native() = 0;
};

class Device {
 public:
  virtual ~Device() = default;
  [[nodiscard]] virtual std::string model() const = 0;
  // Identifies the device within its node, whichever devices a process can see.
  [[nodiscard]] virtual std::string bus_id() const = 0;
  [[nodiscard]] virtual bool has_managed_memory() const = 0;
  // Makes this the calling thread's device, which a GPU-aware MPI relies on.
  virtual void select() = 0;
  virtual std::size_t free_bytes() = 0;
  virtual Allocation allocate(Memory memory, std::size_t bytes) = 0;
  // Pins the caller's own host memory. The result is the address that kernels must use for it.
  virtual Allocation pin(void* host, std::size_t bytes) = 0;
  // Lets this device's kernels reach another's memory. False if the hardware cannot.
  virtual bool enable_peer(int index) = 0;
  virtual std::unique_ptr<Stream> make_stream() = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;
  // False for the tests' stand-in, whose timings must never be reported.
  [[nodiscard]] virtual bool is_real() const = 0;
  // At least 1: throws the runtime's reason if there is no driver or no device.
  virtual int device_count() = 0;
  virtual std::unique_ptr<Device> open(int index) = 0;
};

// A module's one export. It answers null to a program of another release, because the classes
// above are no stable ABI.
using BackendEntry = Backend*(const char* version);
inline constexpr const char* kBackendEntryName = "overlap_gpu_backend";

}  // namespace overlap::gpu
