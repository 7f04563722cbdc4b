// NCCL and RCCL, which share one API. The library is loaded at run time, so a build needs neither.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>

#include "gpu/device.hpp"
#include "gpu/runtime.hpp"

namespace overlap::gpu {

class CollectiveLibrary {
 public:
  // Names a job. One rank makes it and sends it to the others.
  struct Id {
    std::array<char, 128> bytes;
  };

  // NCCL for CUDA and RCCL for ROCm, from the loader's search path. Throws if it is not there.
  explicit CollectiveLibrary(Vendor vendor);
  ~CollectiveLibrary();

  // Such as "NCCL 2.28.9".
  [[nodiscard]] std::string version() const;
  [[nodiscard]] Id make_id() const;

 private:
  friend class Collectives;
  struct Api;
  std::unique_ptr<const Api> api_;
};

// A communicator with a stream of its own. Operations return at once, and wait() completes them.
// `bytes` is one rank's block. Reductions sum doubles, and rooted operations have rank 0 as root.
class Collectives {
 public:
  // Collective. Each rank needs a device of its own, and the library must outlive this.
  Collectives(const CollectiveLibrary& library, Device& device, const CollectiveLibrary::Id& id,
              int rank, int ranks);
  ~Collectives();
  Collectives(const Collectives&) = delete;
  Collectives& operator=(const Collectives&) = delete;

  void broadcast(void* send, void* receive, std::size_t bytes);
  void reduce(void* send, void* receive, std::size_t bytes);
  void allreduce(void* send, void* receive, std::size_t bytes);
  void allgather(void* send, void* receive, std::size_t bytes);
  void reduce_scatter(void* send, void* receive, std::size_t bytes);
  void gather(void* send, void* receive, std::size_t bytes);
  void scatter(void* send, void* receive, std::size_t bytes);
  void alltoall(void* send, void* receive, std::size_t bytes);
  // To the next rank of a ring, and from the previous one.
  void sendrecv(void* send, void* receive, std::size_t bytes);
  void wait();

 private:
  template <typename Calls>
  void guarded(Calls calls);
  template <typename Calls>
  void grouped(Calls calls);
  void send_block(void* buffer, int block, std::size_t bytes, int peer);
  void receive_block(void* buffer, int block, std::size_t bytes, int peer);

  const CollectiveLibrary::Api& api_;
  std::unique_ptr<Stream> stream_;
  std::unique_ptr<Event> end_;
  int rank_, ranks_;
  void* comm_ = nullptr;  // Null again once a failure has aborted it.
};

}  // namespace overlap::gpu
