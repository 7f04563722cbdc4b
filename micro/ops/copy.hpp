// Copies within one process, between NUMA nodes and GPUs.
#pragma once

#include <memory>

#include "micro/harness/operation.hpp"

namespace overlap::micro {

struct Endpoint {
  std::string name;
  int index = -1;                         // Of the GPU or the node; -1 for a host without NUMA.
  std::shared_ptr<gpu::Device> device{};  // Null for host memory.
};

// The NUMA nodes whose memory this process may use.
std::vector<Endpoint> host_endpoints();
// The memory of the endpoint: all of a node's, or what is free on a GPU.
double capacity_bytes(const Endpoint& endpoint);

// Who copies: a CPU, between NUMA nodes; otherwise a GPU, the source if both are one.
enum class Executor { cpu, engine, kernel };
inline const std::vector<std::string> kExecutorNames{"cpu", "engine", "kernel"};

struct CopyCase {
  Endpoint source, destination;
  Executor executor;
  bool both_ways;
  std::size_t size_bytes;
};

// Throws Unsupported.
std::unique_ptr<Operation> make_copy(const CopyCase& c);

}  // namespace overlap::micro
