#include "micro/programs/program.hpp"

int main(int argc, char** argv) {
  using namespace overlap::micro;
  Options options;
  const Flags own{{.names = "LIBRARY",
                   .value_name = "PATH",
                   .help = "A shared library with the functions of <overlap/pattern.h>",
                   .set = [&](Text text) { options.pattern = text; },
                   .required = true},
                  size_flag(options, "64K", sizeof(double))};
  return run_benchmark(
      argc, argv, options,
      {.name = "overlap_pattern",
       .about = "Measures how far your own communication pattern overlaps computation.",
       .example = "-m 1M",
       .least_ranks = 1,
       .flags = joined({own, sweep_flags(options), compute_flags(options)})});
}
