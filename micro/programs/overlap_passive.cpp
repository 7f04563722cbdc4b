#include "micro/programs/program.hpp"

int main(int argc, char** argv) {
  using namespace overlap::micro;
  Options options;
  options.compute_on = Side::receiver;
  const Flags own{operation_flag(options, rma_names()),
                  window_flag(options, "create,allocate,dynamic"),
                  size_flag(options, "8", sizeof(double))};
  return run_benchmark(
      argc, argv, options,
      {.name = "overlap_passive",
       .about = "Measures how long a one-sided operation takes while its target computes, beside "
                "how much that slows the target down.",
       .flags = joined({own, compute_flags(options)}),
       .reporters = {{"table", passive_table}},
       .plan = plan_rma,
       .method = run_passive});
}
