#include "micro/rma_flags.hpp"

#include <fmt/format.h>

#include "micro/harness/parse.hpp"

namespace overlap::micro {

Flags RmaChoices::flags(Options& options, const std::string& default_windows) {
  std::vector<std::string> names;
  for (const RmaKind& kind : rma_kinds()) names.push_back(kind.name);
  return {
      {"--op", "A,B", fmt::format("Operations: {}", fmt::join(names, ", ")),
       [this, names](const std::string& text) { kinds = parse_choices(text, names); }, names[0]},
      {"--window", "A,B", fmt::format("Kinds of window: {}", fmt::join(kWindowNames, ", ")),
       [this](const std::string& text) { windows = parse_choices(text, kWindowNames); },
       default_windows},
      size_flag(options, "8", sizeof(double)),
  };
}

std::vector<Experiment> RmaChoices::plan(const Options& options, const Job& job,
                                         Measure measure) const {
  const double operations = static_cast<double>(job.ranks.size() - 1) * ops_per_target;
  std::vector<Experiment> plan;
  for (const std::size_t index : kinds) {
    const RmaKind& kind = rma_kinds()[index];
    for (const std::size_t window : windows) {
      for (const std::size_t size : options.sizes) {
        const auto run = [=, &kind, this](Session& session, const Label& label) {
          measure(session, label,
                  *kind.make({session.comm(), size, ops_per_target, static_cast<WindowKind>(window),
                              one_way}));
        };
        const double buffers = 1 + (kind.buffer_per_operation ? operations : 1);
        plan.push_back({.label = {.operation = kind.name,
                                  .size_bytes = size,
                                  .variant = {{"window", kWindowNames[window]},
                                              {"ops_per_target", std::to_string(ops_per_target)}}},
                        .bytes_per_rank = buffers * static_cast<double>(padded(size)),
                        .skip_reason = kind.refuse(size),
                        .measure = run});
      }
    }
  }
  return plan;
}

}  // namespace overlap::micro
