#include "gpu/collectives.hpp"

#include <dlfcn.h>

#include <exception>
#include <stdexcept>
#include <utility>

namespace overlap::gpu {
namespace {

// Values of ncclDataType_t and ncclRedOp_t, the same in every NCCL 2 and in RCCL.
constexpr int kNcclUint8 = 1;
constexpr int kNcclDouble = 8;
constexpr int kNcclSum = 0;
constexpr int kNcclRoot = 0;

}  // namespace

// Never closed: the library's threads and exit handlers outlive its communicators.
class SharedLibrary {
 public:
  SharedLibrary(const char* title, const char* file) : title_{title} {
    handle_ = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    throw std::runtime_error{title_ + " cannot be loaded (" + dlerror() +
                             "); add its folder to LD_LIBRARY_PATH"};
  }

  template <typename Function>
  Function* find(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address != nullptr) return reinterpret_cast<Function*>(address);
    throw std::runtime_error{"this " + title_ + " lacks " + name + "; 2.7 or later is needed"};
  }
  [[nodiscard]] const std::string& title() const { return title_; }

 private:
  std::string title_;
  void* handle_;
};

// A function of the library that throws, naming itself, where the original returns an error.
template <typename... Arguments>
class Checked {
 public:
  Checked(const SharedLibrary& library, const char* name)
      : name_{name},
        function_{library.find<int(Arguments...)>(name)},
        describe_{library.find<const char*(int)>("ncclGetErrorString")} {}

  void operator()(Arguments... arguments) const { check(function_(arguments...)); }
  void check(int status) const {
    if (status == 0) return;
    throw std::runtime_error{std::string{name_} + " failed: " + describe_(status) +
                             " (NCCL_DEBUG=WARN shows more)"};
  }
  void ignoring_errors(Arguments... arguments) const { function_(arguments...); }

 private:
  const char* name_;
  int (*function_)(Arguments...);
  const char* (*describe_)(int);
};

// The declarations of nccl.h, with enumerations as int and handles as void*.
struct CollectiveLibrary::Api {
  using Comm = void*;
  using Queue = void*;
  using Size = std::size_t;

  explicit Api(Vendor vendor)
      : from{vendor == Vendor::kCuda ? SharedLibrary{"NCCL", "libnccl.so.2"}
                                     : SharedLibrary{"RCCL", "librccl.so.1"}} {}

  SharedLibrary from;
  Checked<int*> get_version{from, "ncclGetVersion"};
  Checked<Id*> get_unique_id{from, "ncclGetUniqueId"};
  Checked<Comm*, int, Id, int> init_rank{from, "ncclCommInitRank"};
  Checked<Comm> destroy{from, "ncclCommDestroy"};
  Checked<Comm> abort{from, "ncclCommAbort"};
  Checked<Comm, int*> get_async_error{from, "ncclCommGetAsyncError"};
  Checked<> group_start{from, "ncclGroupStart"};
  Checked<> group_end{from, "ncclGroupEnd"};
  Checked<const void*, void*, Size, int, int, Comm, Queue> broadcast{from, "ncclBroadcast"};
  Checked<const void*, void*, Size, int, int, int, Comm, Queue> reduce{from, "ncclReduce"};
  Checked<const void*, void*, Size, int, int, Comm, Queue> allreduce{from, "ncclAllReduce"};
  Checked<const void*, void*, Size, int, Comm, Queue> allgather{from, "ncclAllGather"};
  Checked<const void*, void*, Size, int, int, Comm, Queue> reduce_scatter{from,
                                                                          "ncclReduceScatter"};
  Checked<const void*, Size, int, int, Comm, Queue> send{from, "ncclSend"};
  Checked<void*, Size, int, int, Comm, Queue> receive{from, "ncclRecv"};
};

CollectiveLibrary::CollectiveLibrary(Vendor vendor) : api_{std::make_unique<Api>(vendor)} {}
CollectiveLibrary::~CollectiveLibrary() = default;

std::string CollectiveLibrary::version() const {
  int code = 0;
  api_->get_version(&code);
  const int major_unit = code < 10000 ? 1000 : 10000;  // The encoding changed in 2.9.
  return api_->from.title() + " " + std::to_string(code / major_unit) + "." +
         std::to_string(code % major_unit / 100) + "." + std::to_string(code % 100);
}

CollectiveLibrary::Id CollectiveLibrary::make_id() const {
  Id id{};
  api_->get_unique_id(&id);
  return id;
}

Collectives::Collectives(const CollectiveLibrary& library, Device& device,
                         const CollectiveLibrary::Id& id, int rank, int ranks)
    : api_{*library.api_},
      stream_{device.make_stream()},
      end_{stream_->make_event()},
      rank_{rank},
      ranks_{ranks} {
  device.select();
  api_.init_rank(&comm_, ranks, id, rank);
}

Collectives::~Collectives() {
  if (comm_ == nullptr) return;
  // After a failure the peers may never join an orderly shutdown.
  (std::uncaught_exceptions() > 0 ? api_.abort : api_.destroy).ignoring_errors(comm_);
}

// After an error, kernels in the stream may never end, and freeing any device memory waits for
// them. Only an abort ends them, so it must come before the caller's buffers are unwound.
template <typename Calls>
void Collectives::guarded(Calls calls) {
  try {
    calls();
  } catch (...) {
    if (comm_ != nullptr) api_.abort.ignoring_errors(std::exchange(comm_, nullptr));
    throw;
  }
}

void Collectives::broadcast(void* send, void* receive, std::size_t bytes) {
  void* data = rank_ == kNcclRoot ? send : receive;
  guarded(
      [&] { api_.broadcast(data, data, bytes, kNcclUint8, kNcclRoot, comm_, stream_->native()); });
}

void Collectives::reduce(void* send, void* receive, std::size_t bytes) {
  guarded([&] {
    api_.reduce(send, receive, bytes / sizeof(double), kNcclDouble, kNcclSum, kNcclRoot, comm_,
                stream_->native());
  });
}

void Collectives::allreduce(void* send, void* receive, std::size_t bytes) {
  guarded([&] {
    api_.allreduce(send, receive, bytes / sizeof(double), kNcclDouble, kNcclSum, comm_,
                   stream_->native());
  });
}

void Collectives::allgather(void* send, void* receive, std::size_t bytes) {
  guarded([&] { api_.allgather(send, receive, bytes, kNcclUint8, comm_, stream_->native()); });
}

void Collectives::reduce_scatter(void* send, void* receive, std::size_t bytes) {
  guarded([&] {
    api_.reduce_scatter(send, receive, bytes / sizeof(double), kNcclDouble, kNcclSum, comm_,
                        stream_->native());
  });
}

// Sends and receives that depend on each other must be launched together.
template <typename Calls>
void Collectives::grouped(Calls calls) {
  guarded([&] {
    api_.group_start();
    try {
      calls();
    } catch (...) {
      api_.group_end.ignoring_errors();  // Inside a group, the abort would be put off.
      throw;
    }
    api_.group_end();
  });
}

void Collectives::gather(void* send, void* receive, std::size_t bytes) {
  grouped([&] {
    send_block(send, 0, bytes, kNcclRoot);
    if (rank_ != kNcclRoot) return;
    for (int peer = 0; peer < ranks_; ++peer) receive_block(receive, peer, bytes, peer);
  });
}

void Collectives::scatter(void* send, void* receive, std::size_t bytes) {
  grouped([&] {
    receive_block(receive, 0, bytes, kNcclRoot);
    if (rank_ != kNcclRoot) return;
    for (int peer = 0; peer < ranks_; ++peer) send_block(send, peer, bytes, peer);
  });
}

void Collectives::alltoall(void* send, void* receive, std::size_t bytes) {
  grouped([&] {
    for (int peer = 0; peer < ranks_; ++peer) {
      send_block(send, peer, bytes, peer);
      receive_block(receive, peer, bytes, peer);
    }
  });
}

void Collectives::sendrecv(void* send, void* receive, std::size_t bytes) {
  grouped([&] {
    send_block(send, 0, bytes, (rank_ + 1) % ranks_);
    receive_block(receive, 0, bytes, (rank_ + ranks_ - 1) % ranks_);
  });
}

// A network failure shows only in ncclCommGetAsyncError, and its operation never completes.
void Collectives::wait() {
  guarded([&] {
    end_->record();
    for (bool done = false; !done;) {
      done = end_->reached();
      int status = 0;
      api_.get_async_error(comm_, &status);
      api_.get_async_error.check(status);
    }
  });
}

void Collectives::send_block(void* buffer, int block, std::size_t bytes, int peer) {
  api_.send(static_cast<std::byte*>(buffer) + block * bytes, bytes, kNcclUint8, peer, comm_,
            stream_->native());
}

void Collectives::receive_block(void* buffer, int block, std::size_t bytes, int peer) {
  api_.receive(static_cast<std::byte*>(buffer) + block * bytes, bytes, kNcclUint8, peer, comm_,
               stream_->native());
}

}  // namespace overlap::gpu
