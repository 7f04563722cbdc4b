#include "placement/bind/options.hpp"

#include <fmt/format.h>
#include <getopt.h>

#include <algorithm>
#include <stdexcept>

#include "placement/bind/text.hpp"

namespace overlap::placement {
namespace {

// Far above any node's CPU count, and low enough that products of settings cannot overflow.
constexpr int kLargestCount = 8192;

// A setter throws std::invalid_argument with what it would have accepted.
int count_from(int least, std::string_view text) {
  const std::optional<int> count = whole_number(trimmed(text));
  if (!count || *count < least || *count > kLargestCount) {
    throw std::invalid_argument{fmt::format("a whole number from {} to {}", least, kLargestCount)};
  }
  return *count;
}

template <typename Choice>
Choice choice_from(std::string_view text,
                   std::initializer_list<std::pair<std::string_view, Choice>> choices) {
  std::string names;
  for (const auto& [name, choice] : choices) {
    if (name == text) return choice;
    names.append(names.empty() ? "one of " : ", ").append(name);
  }
  throw std::invalid_argument{names};
}

using Text = std::string_view;

template <auto Field, int Least>
void set_count(BindOptions& options, Text text) {
  options.request.*Field = count_from(Least, text);
}

template <auto Field>
void set_switch(BindOptions& options, Text /*none*/) {
  options.*Field = true;
}

template <auto Field>
void set_text(BindOptions& options, Text text) {
  if (text.empty()) throw std::invalid_argument{"a value"};
  options.*Field = text;
}

// OpenMP allows a count for each level of nesting; the outermost is the one that is placed.
void set_threads(BindOptions& options, Text text) {
  for (const std::string& level : split_at(',', text)) count_from(1, level);
  options.request.threads = count_from(1, text.substr(0, text.find(',')));
}

void set_gpu_numa(BindOptions& options, Text text) {
  options.gpu_numa.clear();
  for (const std::string& item : split_at(',', text)) {
    options.gpu_numa.push_back(whole_number(item).value_or(-1));
  }
  if (text.empty() || std::ranges::min(options.gpu_numa) < 0 ||
      std::ranges::max(options.gpu_numa) >= kMaxNumaNodes) {
    throw std::invalid_argument{
        fmt::format("a NUMA node from 0 to {} for each GPU, such as 2,3,0,1", kMaxNumaNodes - 1)};
  }
}

void set_cpus(BindOptions& options, Text text) {
  try {
    options.cpus = parse_cpu_list(text);
  } catch (const std::invalid_argument&) {
    throw std::invalid_argument{
        fmt::format("a list of CPUs from 0 to {}, such as 0-7,16-23", kMaxCpus - 1)};
  }
}

void set_progress(BindOptions& options, Text text) {
  using enum ProgressCpu;
  options.request.progress = choice_from<ProgressCpu>(
      text, {{"auto", kAuto}, {"core", kCore}, {"smt", kSmt}, {"none", kNone}});
}

void set_vendor(BindOptions& options, Text text) {
  options.vendor = choice_from<Vendor>(text, {{"amd", Vendor::kAmd}, {"nvidia", Vendor::kNvidia}});
}

void set_profiler(BindOptions& options, Text text) {
  using enum Profiler;
  options.profiler =
      choice_from<Profiler>(text, {{"rocprof", kRocprof}, {"nsys", kNsys}, {"perf", kPerf}});
}

void set_format(BindOptions& options, Text text) {
  options.json = choice_from<bool>(text, {{"table", false}, {"json", true}});
}

struct Flag {
  const char* name;
  const char* value;     // Null for a switch.
  const char* variable;  // Null if none stands in for it.
  void (*set)(BindOptions&, Text);
  const char* help;
};

constexpr Flag kFlags[] = {
    {"threads", "N", "OMP_NUM_THREADS", set_threads, "Threads per rank, a core each (1)"},
    {"progress", "auto|core|smt|none", nullptr, set_progress,
     "The progress thread's CPU (auto: the first that fits)"},
    {"num-gpus", "N", "NUM_GPUS", set_count<&Request::num_gpus, 0>, "GPUs to use (all)"},
    {"gpu-start", "N", "GPU_START", set_count<&Request::gpu_start, 0>, "First GPU (0)"},
    {"gpu-stride", "N", "GPU_STRIDE", set_count<&Request::gpu_stride, 1>,
     "From one GPU to the next (1)"},
    {"rank-stride", "N", "RANK_STRIDE", set_count<&Request::rank_stride, 1>,
     "Cores from one rank's first to the next's (packed)"},
    {"omp-stride", "N", "OMP_STRIDE", set_count<&Request::omp_stride, 1>,
     "Cores from one thread to the next (1)"},
    {"cpu-shift", "N", "CPU_SHIFT", set_count<&Request::cpu_shift, 0>,
     "Cores to skip in each NUMA node (0)"},
    {"cpu-for-os", "N", "CPU_FOR_OS", set_count<&Request::cpu_for_os, 0>,
     "Idle cores to keep per rank (0)"},
    {"oversubscribe", nullptr, nullptr,
     [](BindOptions& o, Text) { o.request.oversubscribe = true; },
     "Share cores if the ranks do not fit otherwise"},
    {"ranks", "N", nullptr, [](BindOptions& o, Text text) { o.ranks = count_from(1, text); },
     "Ranks on this node (from the launcher)"},
    {"cpus", "LIST", nullptr, set_cpus, "CPUs to choose from (the job's)"},
    {"gpu-numa", "LIST", nullptr, set_gpu_numa, "Each GPU's NUMA node, in place of discovery"},
    {"gpu-vendor", "amd|nvidia", nullptr, set_vendor, "The GPUs' vendor, in place of discovery"},
    {"keep-gpus-visible", nullptr, nullptr, set_switch<&BindOptions::keep_gpus_visible>,
     "Make the rank's GPU device 0, and list its peers after it"},
    {"profile", "rocprof|nsys|perf", nullptr, set_profiler, "Write one profile per rank"},
    {"profile-dir", "DIR", nullptr, set_text<&BindOptions::profile_dir>, "Where profiles go (.)"},
    {"report", nullptr, nullptr, set_switch<&BindOptions::report>,
     "Print what each rank really got"},
    {"plan", nullptr, nullptr, set_switch<&BindOptions::plan>,
     "Print the node's map and launch nothing"},
    {"topology", "XML_FILE|SYNTHETIC", nullptr, set_text<&BindOptions::topology>,
     "With --plan: another machine, as hwloc describes it"},
    {"format", "table|json", nullptr, set_format, "Of --plan and --report (table)"},
    {"help", nullptr, nullptr, set_switch<&BindOptions::help>, "Print this text"},
    {"version", nullptr, nullptr, set_switch<&BindOptions::version>, "Print the version"},
};

void apply_flag(const Flag& flag, const std::string& source, Text text, BindOptions& options) {
  try {
    flag.set(options, text);
  } catch (const std::invalid_argument& accepted) {
    throw std::invalid_argument{
        fmt::format("{} is '{}', but it takes {}", source, text, accepted.what())};
  }
}

// Returns the flags that were given.
std::set<const Flag*> read_flags(int argc, char** argv, BindOptions& options) {
  // Above every short option. Codes differ so that getopt can tell an ambiguous abbreviation.
  constexpr int kFirstCode = 256;
  std::vector<option> table;
  for (int code = kFirstCode; const Flag& flag : kFlags) {
    table.push_back({flag.name, flag.value ? required_argument : no_argument, nullptr, code++});
  }
  table.push_back({});
  std::set<const Flag*> given;
  optind = 0;
  for (int word = 1, code = 0; (code = getopt_long(argc, argv, "+:h", table.data(), nullptr)) != -1;
       word = optind) {
    if (code == ':') throw std::invalid_argument{fmt::format("{} needs a value", argv[word])};
    if (code == '?') {
      throw std::invalid_argument{fmt::format("unknown option '{}'; see --help", argv[word])};
    }
    if (code == 'h') {
      options.help = true;
      continue;
    }
    const Flag& flag = kFlags[code - kFirstCode];
    apply_flag(flag, std::string{"--"} + flag.name, optarg ? optarg : "", options);
    given.insert(&flag);
  }
  options.command.assign(argv + optind, argv + argc);
  return given;
}

}  // namespace

BindOptions parse_bind_options(int argc, char** argv, const support::Environment& environment) {
  BindOptions options;
  const std::set<const Flag*> given = read_flags(argc, argv, options);
  if (options.help || options.version) return options;
  for (const Flag& flag : kFlags) {
    const char* text = flag.variable ? environment(flag.variable) : nullptr;
    if (text && *text && !given.contains(&flag)) apply_flag(flag, flag.variable, text, options);
  }
  if (!options.topology.empty() && !options.plan) {
    throw std::invalid_argument{"--topology describes another machine, so it needs --plan"};
  }
  if (options.command.empty() && !options.plan && !options.report) {
    throw std::invalid_argument{"no program to run; try: mpirun -np 2 overlap_bind PROGRAM"};
  }
  return options;
}

std::string bind_help() {
  std::string text =
      "Usage: mpirun -np N overlap_bind [OPTIONS] PROGRAM [ARGUMENTS...]\n"
      "       overlap_bind --plan --ranks N [OPTIONS]\n\n"
      "Gives each rank a GPU, cores and memory near it, and a CPU for its progress thread, then\n"
      "runs PROGRAM. Defaults are in parentheses; a flag overrides the variable in brackets.\n\n";
  for (const Flag& flag : kFlags) {
    text += fmt::format("  {:31}{}{}\n",
                        fmt::format("--{} {}", flag.name, flag.value ? flag.value : ""), flag.help,
                        flag.variable ? fmt::format(" [{}]", flag.variable) : "");
  }
  return text;
}

}  // namespace overlap::placement
