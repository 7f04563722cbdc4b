#include "micro/cli/flags.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "micro/cli/errors.hpp"
#include "micro/cli/parse.hpp"

namespace overlap::micro {
namespace {

// Every sample is kept: ten million for each of a sweep's cells is several gigabytes.
constexpr long kMostSamples = 10'000'000;

}  // namespace

Flags joined(const std::vector<Flags>& parts) {
  Flags flags;
  for (const Flags& part : parts) flags.insert(flags.end(), part.begin(), part.end());
  return flags;
}

Flag operation_flag(Options& options, const std::vector<std::string>& names) {
  return {"--op", "A,B", fmt::format("Operations: {}", fmt::join(names, ", ")),
          [&, names](Text text) { options.operations = parse_choices(text, names); },
          names.front()};
}

Flag window_flag(Options& options, const std::string& default_windows) {
  return {"--window", "A,B", fmt::format("Kinds of window: {}", fmt::join(kWindowNames, ", ")),
          [&](Text text) { options.windows = parse_choices(text, kWindowNames); }, default_windows};
}

Flags layout_flags(Options& options) {
  return {
      {"--layout", "LAYOUT",
       "contiguous, or strided (a vector datatype; -m is the bytes that move)",
       [&](Text text) {
         options.strided = parse_choice(text, {"contiguous", "strided"}) == 1;
       },
       "contiguous"},
      {"--block", "SIZE",
       "For strided: a block, and the gap after it [1K, or the message if that is less]",
       [&](Text text) {
         options.block_bytes = parse_size(text);
         if (!options.strided) throw UsageError{"it needs --layout strided"};
       }},
  };
}

Flags common_flags(Options& options, const std::vector<std::string>& extra_formats) {
  std::vector<std::string> formats{"table", "csv", "json"};
  formats.insert(formats.end(), extra_formats.begin(), extra_formats.end());
  return {
      {"--modes", "A,B",
       "Columns, where there is compute: none (no thread), test (no thread; the rank calls into "
       "MPI as it computes), progress (a thread on the rank's CPUs), "
       "offloaded (a thread on another CPU), NAME=PATH (your own strategy, in a shared library) "
       "[none,progress,offloaded]",
       [&](Text text) { options.modes = parse_modes(text); }},
      {"-i,--iterations", "N",
       fmt::format("Samples for each cell [{}]", options.samples
                                                     ? std::to_string(*options.samples)
                                                     : "15, and more where they are quick"),
       [&](Text text) { options.samples = parse_integer(text, 1, kMostSamples); }},
      {"-x,--warmup", "N", "Warm-up samples",
       [&](Text text) { options.warmups = parse_integer(text, 0, kMostSamples); },
       std::to_string(options.warmups)},
      {"--max-time", "SECONDS", "Budget for the run: it takes fewer samples, never fewer rows",
       [&](Text text) { options.max_time_s = parse_seconds(text); },
       fmt::format("{:g}", options.max_time_s)},
      {"--start", "HOW", "Ranks begin a sample after a barrier, or at one time on a common clock",
       [&](Text text) { options.start = static_cast<Start>(parse_choice(text, kStartNames)); },
       "barrier"},
      {"--thread-level", "LEVEL",
       "serialized or multiple [serialized; multiple with a strategy; single for plain figures "
       "alone]",
       [&](Text text) {
         options.thread_level =
             static_cast<ThreadLevel>(1 + parse_choice(text, {"serialized", "multiple"}));
       }},
      {"--format", "FORMAT", fmt::format("Standard output: {}", fmt::join(formats, ", ")),
       [&, formats](Text text) { options.format = formats[parse_choice(text, formats)]; }, "table"},
      {"-o,--output", "DIR", "Also write results.csv, samples.csv, ranks.csv and meta.json there",
       [&](Text text) {
         if (text.empty()) throw UsageError{"the folder's name is empty"};
         options.output = text;
       }},
  };
}

Flag size_flag(Options& options, const std::string& default_sizes, std::size_t smallest) {
  return {
      "-m,--message-size", "SIZES",
      "Bytes for each operation: SIZE, or MIN:MAX or :MAX, doubling; K, M, G are powers of 1024",
      [&, smallest](Text text) { options.sizes = parse_sizes(text, smallest); }, default_sizes};
}

Flags work_flags(Options& options) {
  return {
      {"--compute-kind", "KIND", "arithmetic, or memory (streams through more than the last cache)",
       [&](Text text) {
         options.compute_kind = static_cast<ComputeKind>(parse_choice(text, kComputeKindNames));
         if (options.compute_kind == ComputeKind::memory && options.gpu.computes) {
           throw UsageError{"memory runs on the CPU; with --compute-with gpu, use arithmetic"};
         }
       },
       "arithmetic"},
      {"--test-every", "TIME", "In mode test, the compute between two calls into MPI",
       [&](Text text) {
         options.test_every = parse_time(text);
         // Shorter slices would lose a visible part of their work to rounding.
         if (options.test_every >= std::chrono::microseconds{1}) return;
         throw UsageError{fmt::format("'{}' is too short; it takes a time of 1us or more", text)};
       },
       "100us"},
  };
}

Flags compute_flags(Options& options) {
  return joined({gpu_flags(options.gpu), work_flags(options)});
}

Flags sweep_flags(Options& options) {
  return {
      {"--compute", "AMOUNTS",
       "Percentages of the communication time, or fixed times such as 500us,2ms: a list, or "
       "FIRST:LAST:STEP",
       [&](Text text) { options.compute = parse_amounts(text); }, "0:150:10"},
      {"--compute-on", "SIDE", "Who computes: all, sender (or origin), receiver (or target)",
       [&](Text text) {
         const std::size_t index =
             parse_choice(text, {"all", "sender", "receiver", "origin", "target"});
         options.compute_on = static_cast<Side>(index > 2 ? index - 2 : index);
       },
       "all"},
  };
}

}  // namespace overlap::micro
