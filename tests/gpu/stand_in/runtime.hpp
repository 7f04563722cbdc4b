// A third vendor for gpu/backend/backend.cu, so that the real back end and its kernels run without
// a GPU. It is strict where hardware is only sometimes so:
//   - the host faults on device memory, and a kernel fails on host memory that is not pinned;
//   - nothing in a stream happens until someone waits for it or polls an event behind it;
//   - a wait keeps its thread busy, unless it is for an event that was made to block;
//   - a thread has no device until it selects one.
// STAND_IN_DEVICES (2), STAND_IN_BYTES (1 GiB), STAND_IN_NO_PEERS and STAND_IN_CORRUPT (the size
// of the copies that get a wrong byte) describe the hardware.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>

#define GPU(name) stand_in::name
#define __global__
#define __device__

#pragma GCC visibility push(default)
namespace stand_in {

enum Error_t {
  Success,
  ErrorNotReady,
  ErrorPeerAccessAlreadyEnabled,
  ErrorInvalidDevice,
  ErrorInvalidValue,
  ErrorOutOfMemory,
  ErrorIllegalAddress
};
enum Flag {
  EventDisableTiming,
  EventBlockingSync,
  StreamNonBlocking,
  MemAttachGlobal,
  MemcpyDefault,
  HostRegisterPortable,
  HostRegisterMapped
};
struct Properties {
  const char* name;
  int multiProcessorCount, managedMemory;
};
using Stream_t = struct Queue*;
using Event_t = struct Mark*;

const char* GetErrorString(Error_t error);
Error_t GetDeviceCount(int* count);
Error_t SetDevice(int device);
Error_t GetDeviceProperties(Properties* properties, int device);
Error_t DeviceGetPCIBusId(char* text, int length, int device);
Error_t DeviceCanAccessPeer(int* possible, int device, int peer);
Error_t DeviceEnablePeerAccess(int peer, unsigned flags);

Error_t MemGetInfo(std::size_t* free, std::size_t* total);
Error_t Malloc(void** data, std::size_t bytes);
Error_t MallocManaged(void** data, std::size_t bytes, Flag flags);
Error_t Free(void* data);
Error_t HostRegister(void* host, std::size_t bytes, unsigned flags);
Error_t HostUnregister(void* host);
Error_t HostGetDevicePointer(void** mapped, void* host, unsigned flags);

Error_t StreamCreateWithFlags(Stream_t* stream, Flag flags);
Error_t StreamSynchronize(Stream_t stream);
Error_t StreamDestroy(Stream_t stream);
Error_t EventCreateWithFlags(Event_t* event, unsigned flags);
Error_t EventRecord(Event_t event, Stream_t stream);
Error_t EventQuery(Event_t event);
Error_t EventSynchronize(Event_t event);
Error_t EventDestroy(Event_t event);
Error_t MemcpyAsync(void* to, const void* from, std::size_t bytes, Flag kind, Stream_t stream);
Error_t Memcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                      std::size_t width, std::size_t rows, Flag kind, Stream_t stream);
Error_t MemsetAsync(void* data, int value, std::size_t bytes, Stream_t stream);

// The calling thread's device, or -1.
int current_device();
// Where the bytes really are, as a kernel of the current device sees them. Throws Error_t if it
// cannot reach them all.
void* reach(const void* data, std::size_t bytes);
// The task runs with the stream's device current, and may throw Error_t.
Error_t enqueue(Stream_t stream, std::function<void()> task);

}  // namespace stand_in
#pragma GCC visibility pop

struct Dimension {
  unsigned x;
};
inline thread_local Dimension gridDim, blockDim, blockIdx, threadIdx;

inline long long __double_as_longlong(double value) { return std::bit_cast<long long>(value); }
inline void atomicMin(unsigned long long* at, unsigned long long value) {
  *at = std::min(*at, value);
}

namespace overlap::gpu::vendor {

inline constexpr const char* kPrefix = "stand_in::";
inline constexpr bool kReal = false;
using stand_in::Properties;

inline stand_in::Error_t allocate_pinned(void** data, std::size_t bytes) {
  return stand_in::MallocManaged(data, bytes, stand_in::MemAttachGlobal);
}
inline stand_in::Error_t free_pinned(void* data) { return stand_in::Free(data); }

template <typename Value>
Value on_device(Value value) {
  if constexpr (std::is_pointer_v<Value>) return static_cast<Value>(stand_in::reach(value, 0));
  return value;
}

// Runs a few threads of each block, one after another: the kernels take any grid, and a small
// stride keeps them in the cache.
template <typename... Arguments>
stand_in::Error_t launch(void (*kernel)(Arguments...), unsigned blocks, unsigned threads,
                         stand_in::Stream_t stream, Arguments... arguments) {
  if (blocks == 0 || threads == 0) return stand_in::ErrorInvalidValue;
  return stand_in::enqueue(stream, [=] {
    gridDim.x = std::min(blocks, 2U);
    blockDim.x = std::min(threads, 3U);
    for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
      for (threadIdx.x = 0; threadIdx.x < blockDim.x; ++threadIdx.x) {
        kernel(on_device(arguments)...);
      }
    }
  });
}

}  // namespace overlap::gpu::vendor
