#include <fmt/format.h>

#include <numeric>

#include "micro/cli/errors.hpp"
#include "micro/cli/parse.hpp"
#include "micro/programs/program.hpp"

int main(int argc, char** argv) {
  using namespace overlap::micro;
  Options options;
  options.compute_on = Side::receiver;
  options.windows = {static_cast<std::size_t>(WindowKind::create)};  // It makes some.
  // Its answers are a hundred times apart, so few samples do, and a run ends within half a minute.
  options.samples = 9;
  options.warmups = 3;
  options.max_time_s = 25;

  const std::vector<std::string> names = wait_names();
  options.operations.resize(names.size());
  std::iota(options.operations.begin(), options.operations.end(), 0);
  Flag operations = operation_flag(options, names);
  operations.help += " [all]";
  operations.default_value.clear();

  const auto set_compute = [&](Text text) {
    options.partner_compute = parse_time(text);
    // The waiting rank begins half a millisecond into it.
    if (options.partner_compute >= std::chrono::milliseconds{2}) return;
    throw UsageError{fmt::format("'{}' is too short; it takes a time of 2ms or more", text)};
  };
  const Flag compute{"--compute", "TIME",
                     "How long the partner computes; longer where the transfer itself is slow",
                     set_compute, "10ms"};
  return run_benchmark(
      argc, argv, options,
      {.name = "overlap_waits",
       .about = "Measures each way of waiting for another rank, while that rank is inside MPI and "
                "while it computes, and says which waits need it to come back.",
       .flags = joined({{operations, compute}, work_flags(options)}),
       .reporters = {{"table", waits_table}},
       .plan = plan_waits,
       .method = run_waits});
}
