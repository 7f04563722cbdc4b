#include "tests/gpu/stand_in/runtime.hpp"

#include <sys/mman.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

namespace stand_in {

struct Queue {
  int device;
  std::deque<std::function<void()>> tasks{};
  std::size_t finished = 0;
  Error_t error = Success;
};

struct Mark {
  bool blocks;
  Queue* queue = nullptr;
  std::size_t position = 0;
};

namespace {

constexpr int kEveryDevice = -1;

struct Region {
  std::size_t bytes;
  std::byte* contents;  // For device memory, not the address that the program holds.
  int device;
};

thread_local int selected = -1;
std::mutex tables;  // Guards the next two.
std::map<const std::byte*, Region> regions;
std::set<std::pair<int, int>> peers;

long setting(const char* name, long otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::atol(text);
}

std::byte* map_pages(std::size_t bytes, int protection) {
  return static_cast<std::byte*>(
      mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

void add_region(void* address, Region region) {
  const std::lock_guard lock{tables};
  regions.emplace(static_cast<std::byte*>(address), region);
}

// A copy engine reaches everything; a kernel, only what is mapped for its device.
void* locate(const void* data, std::size_t bytes, bool by_kernel) {
  const std::lock_guard lock{tables};
  const auto* address = static_cast<const std::byte*>(data);
  auto found = regions.upper_bound(address);
  if (found == regions.begin() || address >= (--found)->first + found->second.bytes) {
    if (by_kernel) throw ErrorIllegalAddress;
    return const_cast<void*>(data);
  }
  const auto& [base, region] = *found;
  const bool mapped = region.device == kEveryDevice || region.device == selected ||
                      peers.contains({selected, region.device});
  if (address + bytes > base + region.bytes || (by_kernel && !mapped)) throw ErrorIllegalAddress;
  return region.contents + (address - base);
}

void run_next(Queue& queue) {
  const int callers = std::exchange(selected, queue.device);
  try {
    queue.tasks.front()();
  } catch (Error_t error) {
    queue.error = error;
  }
  selected = callers;
  queue.tasks.pop_front();
  ++queue.finished;
}

}  // namespace

int current_device() { return selected; }
void* reach(const void* data, std::size_t bytes) { return locate(data, bytes, true); }

Error_t enqueue(Stream_t stream, std::function<void()> task) {
  if (stream->device != selected) return ErrorInvalidDevice;
  stream->tasks.push_back(std::move(task));
  return Success;
}

const char* GetErrorString(Error_t error) {
  return std::array{"success",       "not ready",     "already enabled", "invalid device",
                    "invalid value", "out of memory", "illegal address"}[error];
}

Error_t GetDeviceCount(int* count) {
  *count = static_cast<int>(setting("STAND_IN_DEVICES", 2));
  return Success;
}

Error_t SetDevice(int device) {
  if (device < 0 || device >= setting("STAND_IN_DEVICES", 2)) return ErrorInvalidDevice;
  selected = device;
  return Success;
}

Error_t GetDeviceProperties(Properties* properties, int /*device*/) {
  *properties = {"test device", 2, 1};
  return Success;
}

Error_t DeviceGetPCIBusId(char* text, int length, int device) {
  std::snprintf(text, length, "0000:%02x:00.0", device);
  return Success;
}

Error_t DeviceCanAccessPeer(int* possible, int device, int peer) {
  *possible = device != peer && setting("STAND_IN_NO_PEERS", 0) == 0 ? 1 : 0;
  return Success;
}

Error_t DeviceEnablePeerAccess(int peer, unsigned /*flags*/) {
  const std::lock_guard lock{tables};
  return peers.emplace(selected, peer).second ? Success : ErrorPeerAccessAlreadyEnabled;
}

Error_t MemGetInfo(std::size_t* free, std::size_t* total) {
  const std::lock_guard lock{tables};
  *free = *total = setting("STAND_IN_BYTES", 1 << 30);
  for (const auto& [base, region] : regions) *free -= region.device == selected ? region.bytes : 0;
  return Success;
}

Error_t Malloc(void** data, std::size_t bytes) {
  if (selected < 0) return ErrorInvalidDevice;
  std::size_t free = 0;
  std::size_t total = 0;
  MemGetInfo(&free, &total);
  if (bytes > free) return ErrorOutOfMemory;
  *data = map_pages(bytes, PROT_NONE);
  add_region(*data, {bytes, map_pages(bytes, PROT_READ | PROT_WRITE), selected});
  return Success;
}

Error_t MallocManaged(void** data, std::size_t bytes, Flag /*flags*/) {
  *data = map_pages(bytes, PROT_READ | PROT_WRITE);
  return *data == MAP_FAILED ? ErrorOutOfMemory : HostRegister(*data, bytes, 0);
}

Error_t Free(void* data) {
  if (data == nullptr) return Success;
  const std::lock_guard lock{tables};
  const auto entry = regions.extract(static_cast<std::byte*>(data));
  if (entry.empty()) return ErrorInvalidValue;
  munmap(data, entry.mapped().bytes);
  if (entry.mapped().contents != data) munmap(entry.mapped().contents, entry.mapped().bytes);
  return Success;
}

Error_t HostRegister(void* host, std::size_t bytes, unsigned /*flags*/) {
  add_region(host, {bytes, static_cast<std::byte*>(host), kEveryDevice});
  return Success;
}

Error_t HostUnregister(void* host) {
  const std::lock_guard lock{tables};
  return regions.erase(static_cast<std::byte*>(host)) == 1 ? Success : ErrorInvalidValue;
}

Error_t HostGetDevicePointer(void** mapped, void* host, unsigned /*flags*/) {
  *mapped = host;
  return Success;
}

Error_t StreamCreateWithFlags(Stream_t* stream, Flag /*flags*/) {
  if (selected < 0) return ErrorInvalidDevice;
  *stream = new Queue{selected};
  return Success;
}

Error_t StreamSynchronize(Stream_t stream) {
  while (!stream->tasks.empty()) run_next(*stream);
  return stream->error;
}

Error_t StreamDestroy(Stream_t stream) {
  delete stream;
  return Success;
}

Error_t EventCreateWithFlags(Event_t* event, unsigned flags) {
  *event = new Mark{(flags & EventBlockingSync) != 0};
  return Success;
}

Error_t EventRecord(Event_t event, Stream_t stream) {
  *event = {event->blocks, stream, stream->finished + stream->tasks.size()};
  return stream->device == selected ? Success : ErrorInvalidDevice;
}

Error_t EventQuery(Event_t event) {
  if (event->queue == nullptr) return Success;
  if (event->queue->finished >= event->position) return event->queue->error;
  run_next(*event->queue);
  return ErrorNotReady;
}

Error_t EventSynchronize(Event_t event) {
  const auto run = [event] {
    while (EventQuery(event) == ErrorNotReady) continue;
  };
  event->blocks ? std::thread{run}.join() : run();
  return EventQuery(event);
}

Error_t EventDestroy(Event_t event) {
  delete event;
  return Success;
}

Error_t MemcpyAsync(void* to, const void* from, std::size_t bytes, Flag /*kind*/, Stream_t stream) {
  return enqueue(stream, [=] {
    auto* target = static_cast<std::byte*>(locate(to, bytes, false));
    std::memcpy(target, locate(from, bytes, false), bytes);
    if (std::cmp_equal(bytes, setting("STAND_IN_CORRUPT", -1))) ++*reinterpret_cast<char*>(target);
  });
}

Error_t Memcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                      std::size_t width, std::size_t rows, Flag /*kind*/, Stream_t stream) {
  if (width > std::min(to_pitch, from_pitch)) return ErrorInvalidValue;
  return enqueue(stream, [=] {
    auto* target = static_cast<std::byte*>(locate(to, (rows - 1) * to_pitch + width, false));
    auto* source = static_cast<std::byte*>(locate(from, (rows - 1) * from_pitch + width, false));
    for (std::size_t row = 0; row < rows; ++row) {
      std::memcpy(target + row * to_pitch, source + row * from_pitch, width);
    }
  });
}

Error_t MemsetAsync(void* data, int value, std::size_t bytes, Stream_t stream) {
  return enqueue(stream, [=] { std::memset(reach(data, bytes), value, bytes); });
}

}  // namespace stand_in
