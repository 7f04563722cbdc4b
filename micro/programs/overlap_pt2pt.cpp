#include "micro/cli/parse.hpp"
#include "micro/programs/program.hpp"

int main(int argc, char** argv) {
  using namespace overlap::micro;
  Options options;
  const Flags own{
      operation_flag(options, pt2pt_names()),
      size_flag(options, "8:1M", 1),
      {"-W,--window-size", "N", "Messages in flight, for bandwidth and bibandwidth",
       [&](Text text) { options.messages_in_flight = parse_integer(text, 1, 100'000); }, "64"},
      {"--persistent", "", "Use persistent requests", [&](Text) { options.persistent = true; }},
      {"--partitions", "N",
       "For partitioned: the parts, each marked ready after its share of the compute [8]",
       [&](Text text) { options.partitions = parse_integer(text, 1, 1'000'000); }},
  };
  return run_benchmark(argc, argv, options,
                       {.name = "overlap_pt2pt",
                        .about = "Measures point-to-point communication: how far exchange, send, "
                                 "halo and partitioned overlap computation, and plain latency, "
                                 "bandwidth and bibandwidth.",
                        .example = "-m 2M",
                        .flags = joined({own, layout_flags(options), sweep_flags(options),
                                         compute_flags(options), memory_arguments(options.gpu)}),
                        .plan = plan_pt2pt,
                        .only_plain = pt2pt_is_plain});
}
