// What UCX and libfabric have in common: a queue's descriptor signals only once, after it has been
// armed, and it can be armed only while the queue is empty.
#pragma once

#include <functional>
#include <mutex>

#include "progress/wake/source.hpp"

namespace overlap::progress {

class Fabric : public WakeSource {
 public:
  // Open MPI opens queues on trial, so only one that it has kept, or that was armed, counts.
  const char* name() final;
  bool arm(std::vector<pollfd>& descriptors) final;

  enum class Armed { yes, busy, failed };
  void add(void* queue, int descriptor, std::function<Armed()> arm);
  // Before the queue is closed. It need not have been added.
  void remove(void* queue);

 protected:
  explicit Fabric(const char* name) : name_{name} {}
  ~Fabric() = default;

 private:
  // A queue that is busy so many times in a row has work that our polls do not reach, or sends to
  // a peer that does not answer. It is left to the timer until it can be armed again.
  static constexpr int kMostRefusals = 256;

  struct Queue {
    void* handle;
    int descriptor;
    std::function<Armed()> arm;
    int refusals = 0;
  };

  const char* name_;
  std::mutex mutex_;
  std::vector<Queue> queues_;
  bool ever_armed_ = false;
};

}  // namespace overlap::progress
