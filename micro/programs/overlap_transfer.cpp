#include "micro/cli/parse.hpp"
#include "micro/programs/program.hpp"

int main(int argc, char** argv) {
  using namespace overlap::micro;
  Options options;
  options.gpu.if_present = true;
  const Flag device{"-d,--device", "VENDOR", "Require GPUs of cuda or rocm [any that are found]",
                    [&](Text text) {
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
       .plan = plan_copies});
}
