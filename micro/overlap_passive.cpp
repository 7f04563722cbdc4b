#include "micro/harness/passive.hpp"
#include "micro/harness/report/passive_table.hpp"
#include "micro/rma_flags.hpp"

int main(int argc, char** argv) {
  using namespace overlap::micro;
  Options options;
  RmaChoices rma;
  rma.one_way = true;
  return run_benchmark(
      argc, argv, options,
      {.name = "overlap_passive",
       .about = "Measures how long a one-sided operation takes while its target computes, beside "
                "how much that slows the target down. Run it under progress_run for the doorbell.",
       .flags = rma.flags(options, "create,allocate,dynamic"),
       .reporters = {{"table", passive_table}},
       .plan = [&](const Job& job) { return rma.plan(options, job, run_passive); }});
}
