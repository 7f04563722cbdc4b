#include "micro/programs/program.hpp"

int main(int argc, char** argv) {
  using namespace overlap::micro;
  Options options;
  const Flags own{
      operation_flag(options, collective_names()),
      size_flag(options, "8:1M", sizeof(double)),
      {"--blocking", "", "Plain latency and bandwidth of the blocking call, not an overlap sweep",
       [&](Text) { options.blocking = true; }},
      {"--persistent", "", "Use MPI's persistent collectives",
       [&](Text) { options.persistent = true; }},
  };
  return run_benchmark(
      argc, argv, options,
      {.name = "overlap_coll",
       .about = "Measures collectives of MPI, NCCL or RCCL: how far they overlap computation, or "
                "their plain latency and bus bandwidth. A size is one rank's block.",
       .example = "-m 2M",
       .least_ranks = 1,
       .flags =
           joined({own, sweep_flags(options), compute_flags(options), {library_flag(options.gpu)}}),
       .plan = plan_collectives,
       .only_plain = [](const Options& chosen) { return chosen.blocking; }});
}
