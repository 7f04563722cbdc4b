#include <fmt/format.h>

#include "micro/harness/accelerator.hpp"
#include "micro/harness/errors.hpp"
#include "micro/harness/parse.hpp"
#include "micro/harness/plain.hpp"
#include "micro/harness/program.hpp"
#include "micro/harness/report/matrix_table.hpp"
#include "micro/ops/copy.hpp"

namespace overlap::micro {
namespace {

std::vector<Endpoint> endpoints(const Job& job) {
  std::vector<Endpoint> all = host_endpoints();
  for (int index = 0; job.gpu && index < job.gpu->runtime().device_count; ++index) {
    all.push_back({fmt::format("gpu{}", index), index, job.gpu->runtime().backend->open(index)});
  }
  return all;
}

Experiment plan_copy(const Job& job, const CopyCase& c) {
  const auto memory = [&](const Endpoint& end) { return end.device ? job.gpu_vendor : "host"; };
  const std::string from = memory(c.source);
  const std::string to = memory(c.destination);
  const double bytes = static_cast<double>(c.size_bytes) * (c.both_ways ? 2 : 1);
  Experiment experiment{
      .label = {"copy",
                c.size_bytes,
                from == to ? from : fmt::format("{}-{}", from, to),
                {{"transfer", kExecutorNames[static_cast<std::size_t>(c.executor)]},
                 {"source", c.source.name},
                 {"destination", c.destination.name},
                 {"direction", c.both_ways ? "both_ways" : "one_way"}}},
      .measure = [c, bytes](Session& session, const Label& label) {
        run_plain(session, label, *make_copy(c),
                  {.in_batches = true, .latency = false, .leg_bytes = bytes});
      }};
  const double needed = bytes * (c.source.name == c.destination.name ? 2 : 1);
  for (const Endpoint* end : {&c.source, &c.destination}) {
    if (!end->device) experiment.bytes_per_rank += bytes;
    const double capacity = capacity_bytes(*end);
    if (needed > capacity)
      throw UsageError{too_large(experiment.label, needed, end->name, capacity)};
  }
  return experiment;
}

std::vector<Experiment> plan_copies(const Options& options, const Job& job) {
  if (job.ranks.size() > 1) {
    throw UsageError{
        "measures one node from one process; start it without a launcher, or with -np 1"};
  }
  const std::vector<Endpoint> ends = endpoints(job);
  std::vector<Experiment> plan;
  const auto add_matrix = [&](Executor executor, bool both_ways, std::size_t size) {
    for (const Endpoint& from : ends) {
      for (const Endpoint& to : ends) {
        if ((executor == Executor::cpu) == (from.device || to.device)) continue;
        plan.push_back(plan_copy(job, {from, to, executor, both_ways, size}));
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

}  // namespace
}  // namespace overlap::micro

int main(int argc, char** argv) {
  using namespace overlap::micro;
  Options options;
  options.gpu.if_present = true;
  const Flag device{"-d,--device", "VENDOR", "Require GPUs of cuda or rocm [any that are found]",
                    [&](const std::string& text) {
                      options.gpu.vendor =
                          static_cast<overlap::gpu::Vendor>(parse_choice(text, {"cuda", "rocm"}));
                    }};
  return run_benchmark(
      argc, argv, options,
      {.name = "overlap_transfer",
       .about = "Measures copy bandwidth between every NUMA node and every GPU of this node, one "
                "way and both ways, by CPU, copy engine and kernel.",
       .least_ranks = 1,
       .flags = {size_flag(options, "64M", 1), device},
       .reporters = {{"table", matrix_table}},
       .plan = [&](const Job& job) { return plan_copies(options, job); }});
}
