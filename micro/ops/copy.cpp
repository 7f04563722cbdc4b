// Copies within one process, between NUMA nodes and GPUs.
#include <fmt/format.h>
#include <numa.h>
#include <numaif.h>

#include <cerrno>
#include <cmath>
#include <cstring>
#include <deque>

#include "micro/cli/errors.hpp"
#include "micro/job/accelerator.hpp"
#include "micro/ops/families.hpp"
#include "micro/ops/operation.hpp"

namespace overlap::micro {
namespace {

struct Endpoint {
  std::string name;
  int index = -1;                         // Of the GPU or the node; -1 for a host without NUMA.
  std::shared_ptr<gpu::Device> device{};  // Null for host memory.
};

// Who copies: a CPU, between NUMA nodes; otherwise a GPU, the source if both are one.
enum class Executor { cpu, engine, kernel };
constexpr std::array kExecutorNames{"cpu", "engine", "kernel"};

struct CopyCase {
  Endpoint source, destination;
  Executor executor;
  bool both_ways;
  std::size_t size_bytes;
};

using Mask = std::unique_ptr<bitmask, decltype(&numa_bitmask_free)>;

void move_to_node(const Region& memory, const Endpoint& node) {
  const Mask mask{numa_allocate_nodemask(), numa_bitmask_free};
  numa_bitmask_setbit(mask.get(), node.index);
  if (mbind(memory.data(), memory.bytes(), MPOL_BIND, mask->maskp, mask->size + 1,
            MPOL_MF_MOVE | MPOL_MF_STRICT) != 0) {
    throw Unsupported{
        fmt::format("memory cannot be bound to {}: {}", node.name, std::strerror(errno))};
  }
}

// On the first of the two that is a node with CPUs for this job, or else anywhere.
void run_near(const Endpoint& first, const Endpoint& second) {
  if (numa_available() < 0) return;
  for (const Endpoint* end : {&first, &second}) {
    if (!end->device && numa_run_on_node(end->index) == 0) return;
  }
  numa_run_on_node(-1);
}

// A buffer at an endpoint; on the host, pinned for `user` if there is one.
class Memory {
 public:
  Memory(const Endpoint& at, std::size_t bytes, gpu::Device* user)
      : stream_{at.device ? at.device->make_stream() : nullptr},
        buffer_{bytes, {at.device.get(), stream_.get()}} {
    if (at.device) return;
    if (at.index >= 0) move_to_node(buffer_, at);
    if (user != nullptr) pinned_ = user->pin(buffer_.data(), bytes);
  }

  [[nodiscard]] const Region& region() const { return buffer_; }
  [[nodiscard]] void* for_kernels() const { return pinned_ ? pinned_.get() : buffer_.data(); }

 private:
  std::unique_ptr<gpu::Stream> stream_;
  Buffer buffer_;
  gpu::Allocation pinned_;
};

struct OneWay {
  OneWay(const Endpoint& from_end, const Endpoint& to_end, const CopyCase& c)
      : source{from_end},
        destination{to_end},
        device{(source.device ? source : destination).device.get()},
        from{source, c.size_bytes, device},
        to{destination, c.size_bytes, device},
        stream{device != nullptr ? device->make_stream() : nullptr} {
    // Without peer access the engine still copies, through the host.
    if (source.device && destination.device && !device->enable_peer(destination.index) &&
        c.executor == Executor::kernel) {
      throw Unsupported{fmt::format("{} has no peer access to {}", source.name, destination.name)};
    }
  }

  const Endpoint &source, &destination;
  gpu::Device* device;
  Memory from, to;
  std::unique_ptr<gpu::Stream> stream;
};

class Copy : public Operation {
 public:
  explicit Copy(const CopyCase& c) : case_{c} {
    ways_.emplace_back(c.source, c.destination, c);
    if (c.both_ways) ways_.emplace_back(c.destination, c.source, c);
  }

  void prepare(Round round) final {
    for (int i = 0; i < count(); ++i) ways_[i].from.region().fill(byte_pattern(i, round));
  }
  void verify(Round round) const final {
    for (int i = 0; i < count(); ++i) ways_[i].to.region().expect(byte_pattern(i, round));
  }

 protected:
  [[nodiscard]] int count() const { return static_cast<int>(ways_.size()); }

  const CopyCase& case_;
  std::deque<OneWay> ways_;
};

// A thread for each way. OpenMP keeps its threads, and a static schedule gives each the same way.
class CpuCopy final : public Copy {
 public:
  explicit CpuCopy(const CopyCase& c) : Copy{c} {
#pragma omp parallel for num_threads(count()) schedule(static)
    for (int i = 0; i < count(); ++i) run_near(ways_[i].source, ways_[i].destination);
  }

  void post() override {
#pragma omp parallel for num_threads(count()) schedule(static)
    for (int i = 0; i < count(); ++i) {
      std::memcpy(ways_[i].to.region().data(), ways_[i].from.region().data(), case_.size_bytes);
    }
  }
  void complete() override {}
  [[nodiscard]] int threads() const override { return count(); }
};

class GpuCopy final : public Copy {
 public:
  explicit GpuCopy(const CopyCase& c) : Copy{c} { run_near(c.source, c.destination); }

  void post() override {
    for (const OneWay& way : ways_) {
      if (case_.executor == Executor::kernel) {
        way.stream->copy_by_kernel(way.to.for_kernels(), way.from.for_kernels(), case_.size_bytes);
      } else {
        way.stream->copy(way.to.region().data(), way.from.region().data(), case_.size_bytes);
      }
    }
  }
  void complete() override {
    for (const OneWay& way : ways_) way.stream->wait();
  }
};

// The NUMA nodes whose memory this process may use.
std::vector<Endpoint> host_endpoints() {
  if (numa_available() < 0) return {{"host"}};
  const Mask allowed{numa_get_mems_allowed(), numa_bitmask_free};
  std::vector<Endpoint> nodes;
  for (int node = 0; node <= numa_max_node(); ++node) {
    if (numa_bitmask_isbitset(allowed.get(), node) == 0) continue;
    nodes.push_back({fmt::format("numa{}", node), node});
  }
  return nodes;
}

// All of a node's memory, or what is free on a GPU.
double capacity_bytes(const Endpoint& endpoint) {
  if (endpoint.device) return static_cast<double>(endpoint.device->free_bytes());
  const long long bytes = endpoint.index < 0 ? -1 : numa_node_size64(endpoint.index, nullptr);
  return bytes > 0 ? static_cast<double>(bytes) : INFINITY;
}

std::unique_ptr<Operation> make_copy(const CopyCase& c) {
  if (c.executor == Executor::cpu) return std::make_unique<CpuCopy>(c);
  return std::make_unique<GpuCopy>(c);
}

std::vector<Endpoint> endpoints(const Job& job) {
  std::vector<Endpoint> all = host_endpoints();
  for (int index = 0; job.gpu && index < job.gpu->runtime().device_count; ++index) {
    all.push_back({fmt::format("gpu{}", index), index, job.gpu->runtime().backend->open(index)});
  }
  return all;
}

Case copy_case(const Job& job, const CopyCase& c) {
  const auto memory = [&](const Endpoint& end) { return end.device ? job.gpu_vendor : "host"; };
  const std::string from = memory(c.source);
  const std::string to = memory(c.destination);
  const double bytes = static_cast<double>(c.size_bytes) * (c.both_ways ? 2 : 1);
  Case planned{.label = {"copy",
                         c.size_bytes,
                         from == to ? from : fmt::format("{}-{}", from, to),
                         {{"transfer", kExecutorNames[static_cast<std::size_t>(c.executor)]},
                          {"source", c.source.name},
                          {"destination", c.destination.name},
                          {"direction", c.both_ways ? "both_ways" : "one_way"}}},
               .make = [c] { return make_copy(c); },
               .plain = PlainFigures{.in_batches = true, .latency = false, .leg_bytes = bytes}};
  const double needed = bytes * (c.source.name == c.destination.name ? 2 : 1);
  for (const Endpoint* end : {&c.source, &c.destination}) {
    if (!end->device) planned.host_bytes += bytes;
    const double capacity = capacity_bytes(*end);
    if (needed > capacity) throw UsageError{too_large(planned.label, needed, end->name, capacity)};
  }
  return planned;
}

}  // namespace

std::vector<Case> plan_copies(const Options& options, const Job& job) {
  if (job.ranks.size() > 1) {
    throw UsageError{
        "measures one node from one process; start it without a launcher, or with -np 1"};
  }
  const std::vector<Endpoint> ends = endpoints(job);
  std::vector<Case> plan;
  const auto add_matrix = [&](Executor executor, bool both_ways, std::size_t size) {
    for (const Endpoint& from : ends) {
      for (const Endpoint& to : ends) {
        if ((executor == Executor::cpu) == (from.device || to.device)) continue;
        plan.push_back(copy_case(job, {from, to, executor, both_ways, size}));
      }
    }
  };
  for (const std::size_t size : options.sizes) {
    for (const Executor executor : {Executor::cpu, Executor::engine, Executor::kernel}) {
      for (const bool both_ways : {false, true}) add_matrix(executor, both_ways, size);
    }
  }
  return plan;
}

}  // namespace overlap::micro
