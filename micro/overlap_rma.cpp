#include <climits>

#include "micro/harness/errors.hpp"
#include "micro/harness/parse.hpp"
#include "micro/harness/report/sweep_table.hpp"
#include "micro/harness/report/uti.hpp"
#include "micro/harness/sweep.hpp"
#include "micro/rma_flags.hpp"

namespace overlap::micro {
namespace {

Flags rma_sweep_flags(Options& options, RmaChoices& rma) {
  using Text = const std::string&;
  const Flags own{
      {"--ops-per-target", "N", "Operations that an origin posts to each target",
       [&](Text text) { rma.ops_per_target = static_cast<int>(parse_integer(text, 1, 1'000'000)); },
       "5"},
      {"-p,--ppn", "N", "Ranks per node; checked against the real layout, and recorded",
       [&](Text text) { options.declared_ranks_per_node = parse_integer(text, 1, INT_MAX); }},
      {"-I", "N", "Not zero: only the column without progress",
       [&](Text text) {
         if (parse_integer(text, INT_MIN, INT_MAX) != 0) options.modes = {Mode::none};
       }},
  };
  return joined({rma.flags(options, "create"), sweep_flags(options), own});
}

std::vector<Experiment> plan_rma_sweeps(const Options& options, RmaChoices& rma, const Job& job) {
  rma.one_way = options.compute_on != Side::all;
  std::vector<Experiment> plan = rma.plan(options, job, run_sweep);
  if (options.format == "uti" && plan.size() > 1) {
    throw UsageError{
        "--format uti holds one case: give one operation, size and window, or use csv"};
  }
  for (Experiment& each : plan) label_sweep(each.label, options);
  return plan;
}

}  // namespace
}  // namespace overlap::micro

int main(int argc, char** argv) {
  using namespace overlap::micro;
  Options options;
  RmaChoices rma;
  return run_benchmark(
      argc, argv, options,
      {.name = "overlap_rma",
       .about = "Measures how far one-sided communication overlaps computation, without a progress "
                "thread and with one.",
       .flags = rma_sweep_flags(options, rma),
       .reporters = {{"table", sweep_table}, {"uti", uti_table}},
       .plan = [&](const Job& job) { return plan_rma_sweeps(options, rma, job); }});
}
