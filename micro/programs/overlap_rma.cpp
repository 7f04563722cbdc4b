#include <climits>

#include "micro/cli/errors.hpp"
#include "micro/cli/parse.hpp"
#include "micro/programs/program.hpp"

namespace overlap::micro {
namespace {

std::vector<Case> plan_sweeps(const Options& options, const Job& job) {
  std::vector<Case> cases = plan_rma(options, job);
  if (options.format == "uti" && cases.size() > 1) {
    throw UsageError{
        "--format uti holds one case: give one operation, size and window, or use csv"};
  }
  for (const Mode& mode : options.modes) {
    if (options.format != "uti" || mode == Mode::none || mode.has_our_thread()) continue;
    throw UsageError{"--format uti has no column for the mode " + mode.name + "; use csv"};
  }
  return cases;
}

}  // namespace
}  // namespace overlap::micro

int main(int argc, char** argv) {
  using namespace overlap::micro;
  Options options;
  const Flags own{
      operation_flag(options, rma_names()),
      window_flag(options, "create"),
      size_flag(options, "8", sizeof(double)),
      {"--ops-per-target", "N", "Operations that an origin posts to each target",
       [&](Text text) {
         options.ops_per_target = static_cast<int>(parse_integer(text, 1, 1'000'000));
       },
       "5"},
      {"-p,--ppn", "N", "Ranks per node; checked against the real layout, and recorded",
       [&](Text text) { options.declared_ranks_per_node = parse_integer(text, 1, INT_MAX); }},
      {"-I", "N", "Not zero: only the column without progress",
       [&](Text text) {
         if (parse_integer(text, INT_MIN, INT_MAX) != 0) options.modes = {Mode::none};
       }},
  };
  return run_benchmark(
      argc, argv, options,
      {.name = "overlap_rma",
       .about = "Measures how far one-sided communication overlaps computation, without a progress "
                "thread and with one.",
       .example = "--op rget_accumulate --ops-per-target 1 -m 2M",
       .flags = joined({own, layout_flags(options), sweep_flags(options), compute_flags(options)}),
       .reporters = {{"table", sweep_table}, {"uti", uti_table}},
       .plan = plan_sweeps});
}
