#include "micro/programs/program.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <thread>

#include "micro/cli/errors.hpp"
#include "micro/job/accelerator.hpp"
#include "micro/measure/advice.hpp"
#include "micro/measure/link_check.hpp"
#include "micro/ops/user_pattern.hpp"
#include "micro/programs/requirements.hpp"
#include "micro/report/progress_bar.hpp"
#include "micro/report/run_folder.hpp"
#include "support/abort.hpp"
#include "support/launchers.hpp"
#include "support/node.hpp"

namespace overlap::micro {
namespace {

// Open MPI 5's launcher reads 4 KiB at a time, and can lose the start of a line that a read cuts.
// So it gets whole lines, in smaller pieces, with time to read each.
bool write_output(std::string_view text) {
  int major = 0;
  const bool slowly = std::sscanf(mpi_version().c_str(), "Open MPI v%d", &major) == 1 && major >= 5;
  while (!text.empty()) {
    const std::size_t length =
        slowly ? std::min(text.find('\n', 1024), text.size() - 1) + 1 : text.size();
    if (slowly) std::this_thread::sleep_for(std::chrono::milliseconds{10});
    if (std::fwrite(text.data(), 1, length, stdout) != length || std::fflush(stdout) != 0) {
      return false;
    }
    text.remove_prefix(length);
  }
  return true;
}

enum Status { kSuccess = 0, kFailure = 1, kBadUsage = 2 };

// An MPI may allocate a temporary for each operation. glibc gives such memory back to the kernel
// more readily on the main thread than on others, and the page faults that a progress thread then
// saves would read as overlap.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // The most that glibc accepts.
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
}

// Open MPI 4's only one-sided component for TCP makes no window at MPI_THREAD_MULTIPLE.
bool refuses_multiple(const Options& options) {
  const char* components = std::getenv("OMPI_MCA_osc");
  const bool over_tcp = std::getenv("OVERLAP_LINK_RATE") != nullptr ||
                        (components != nullptr && std::string_view{components} == "pt2pt");
  return over_tcp && !options.windows.empty() && mpi_version().starts_with("Open MPI v4");
}

void label_compute(Label& label, const Options& options, Method* method) {
  label.compute_kind = kComputeKindNames[static_cast<std::size_t>(options.compute_kind)];
  label.variant["compute_with"] = options.gpu.computes ? "gpu" : "cpu";
  if (method != run_sweep) return;
  label.variant["compute_on"] = kSideNames[static_cast<std::size_t>(options.compute_on)];
}

void measure(Session& session, const Case& planned, Method* method) {
  const std::unique_ptr<Operation> operation = planned.make();
  if (bypasses_link(session.job(), session.comm(), planned, *operation)) {
    return session.link_bypassed(planned.label);
  }
  Sampler sampler{session, *operation, planned};
  if (planned.plain) {
    run_plain(session, sampler, *planned.plain);
  } else {
    method(session, sampler);
  }
}

void run_cases(Session& session, const std::vector<Case>& plan, Method* method) {
  keep_freed_memory();
  for (std::size_t index = 0; index < plan.size() && !session.stopped(); ++index) {
    const Case& each = plan[index];
    try {
      if (!each.skip_reason.empty()) throw Unsupported{each.skip_reason};
      if (!each.warning.empty()) session.warn(each.warning);
      malloc_trim(0);  // What the last case left.
      session.begin_case(each.label, index, plan.size());
      if (!session.stopped()) measure(session, each, method);
    } catch (const Unsupported& reason) {
      session.skip(each.label, reason.what());
    }
  }
}

class Program {
 public:
  Program(int argc, char** argv, Options& options, const Benchmark& benchmark)
      : argc_{argc}, argv_{argv}, options_{options}, benchmark_{benchmark} {}

  int main() {
    parse();
    // Under a launcher even --help starts MPI, to be printed once.
    if (!started_by_launcher() && (help_ || usage_problem_)) return answer_without_running();

    if (!help_ && !usage_problem_) {
      load_libraries();
      open_gpu();
    }
    int provided = 0;
    const int wanted = choose_thread_level();
    if (!preload_is_on()) ModeSwitch::claim_thread();
    MPI_Init_thread(nullptr, nullptr, wanted, &provided);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    speaks_ = support::world_rank() == 0;
    int status = kBadUsage;
    try {
      if (provided < wanted) throw UsageError{"this MPI does not provide that --thread-level"};
      status = help_ || usage_problem_ ? answer_without_running() : run();
    } catch (const UsageError& error) {
      say(error.what());
    } catch (const BadProgressSetting&) {
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}: rank {}: {}\n", benchmark_.name, support::world_rank(), error.what());
      support::abort_job(kFailure);
    }
    MPI_Finalize();
    return status;
  }

 private:
  static bool started_by_launcher() try {
    return support::find_local_rank().has_value();
  } catch (const std::invalid_argument&) {
    return true;
  }

  void parse() {
    std::vector<std::string> formats;
    for (const auto& reporter : benchmark_.reporters) {
      if (reporter.first != "table") formats.push_back(reporter.first);
    }
    const Flags flags = joined({common_flags(options_, formats), benchmark_.flags});
    try {
      help_ = parse_command_line(argc_, argv_, benchmark_.name, benchmark_.about, flags);
    } catch (const UsageError& error) {
      usage_problem_ = error.what();
    }
  }

  // Above MPI_THREAD_SINGLE, Open MPI takes locks, which add a third to a short message.
  int choose_thread_level() {
    if (!options_.thread_level) {
      const bool alone = benchmark_.only_plain(options_) && !gpu_ && !preload_is_on();
      options_.thread_level = alone ? ThreadLevel::single : ThreadLevel::serialized;
      // A strategy's thread may call MPI at any time.
      if (!strategies_.empty() && !refuses_multiple(options_)) {
        options_.thread_level = ThreadLevel::multiple;
      }
    }
    constexpr std::array kLevels{MPI_THREAD_SINGLE, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE};
    return kLevels.at(static_cast<std::size_t>(*options_.thread_level));
  }

  // Before MPI_Init, as if they had been linked. Plain figures have no mode but `none`.
  void load_libraries() try {
    strategies_ = load_strategies(options_.modes);
    if (benchmark_.only_plain(options_)) strategies_.clear();
    if (options_.pattern) pattern_.emplace(*options_.pattern);
  } catch (const std::runtime_error& error) {
    library_problem_ = error.what();
  }

  // Before MPI_Init, where a GPU-aware MPI looks for the rank's device.
  void open_gpu() try {
    if (!options_.gpu.required() && !options_.gpu.if_present) return;
    gpu_ = std::make_shared<Accelerator>(options_.gpu);
  } catch (const std::exception& error) {
    gpu_problem_ = error.what();
  }

  [[nodiscard]] int answer_without_running() const {
    if (help_) return print(*help_) ? kSuccess : kFailure;
    say(*usage_problem_);
    return kBadUsage;
  }

  Job survey() {
    library_problem_ = support::first_error(library_problem_);
    if (!library_problem_.empty()) throw UsageError{library_problem_};
    gpu_problem_ = support::first_error(gpu_problem_);
    if (!gpu_problem_.empty()) {
      if (options_.gpu.required()) throw UsageError{gpu_problem_};
      gpu_.reset();
    }
    Job job = survey_job(argc_, argv_, options_, std::move(gpu_));
    for (const Strategy& each : strategies_) job.strategies.push_back(each.library().file());
    if (pattern_) job.pattern = pattern_->file();
    return job;
  }

  int run() {
    const Job job = survey();
    require_ranks(job, benchmark_.least_ranks);
    require_same_libraries(job);
    std::vector<Case> plan = pattern_ ? pattern_->plan(options_) : benchmark_.plan(options_, job);
    for (Case& each : plan) {
      each.label.variant["start"] = kStartNames[static_cast<std::size_t>(options_.start)];
      if (!each.plain) label_compute(each.label, options_, benchmark_.method);
    }
    require_runnable(plan, options_, job);

    ProgressBar bar{speaks_};
    std::optional<RunFolder> folder;  // Claimed only once the session has accepted its settings.
    Outlets outlets{std::bind_front(&ProgressBar::show, &bar)};
    if (speaks_ && options_.output) {
      outlets.save = [&](const Results& results, bool last) {
        (folder ? *folder : folder.emplace(*options_.output)).save(results, job, last);
      };
    }
    const std::string example = (pattern_ ? *options_.pattern + " " : "") + benchmark_.example;
    Session session{{benchmark_.name, example}, options_, job, std::move(strategies_), outlets};
    if (!gpu_problem_.empty()) session.warn(fmt::format("No GPU is measured: {}.", gpu_problem_));
    if (!job.strategies.empty() && job.thread_level != "multiple") {
      session.warn(
          "MPI_THREAD_MULTIPLE is off, so a strategy's progress_stop must not return while its "
          "thread is inside MPI.");
    }
    run_cases(session, plan, benchmark_.method);
    bar.clear();
    if (session.results().link_bypassed) session.fail("some data did not cross the emulated link");
    if (session.results().skipped.size() == plan.size()) session.fail("no case could run");
    const std::string stop_cause = session.finish();
    const bool printed = report(session.results(), job);
    if (!stop_cause.empty()) say(stop_cause + "; the run is incomplete");
    return printed && stop_cause.empty() ? kSuccess : kFailure;
  }

  [[nodiscard]] bool report(const Results& results, const Job& job) const {
    if (!speaks_) return true;
    std::map<std::string, Reporter*> reporters = benchmark_.reporters;
    reporters["csv"] = results_csv;
    reporters["json"] = results_json;
    // What limits the figures comes before them. A table says the gravest itself.
    for (const std::string& limit : setup_limits(results, job)) {
      if (options_.format != "table") say("warning: " + limit);
    }
    for (const std::string& warning : results.warnings) say("warning: " + warning);
    for (const Skipped& each : results.skipped) {
      say(fmt::format("skipped {}: {}", each.what, each.reason));
    }
    std::string text = reporters.at(options_.format)(results, job);
    if (options_.format == "table" && !results.slow_ranks.empty())
      text += '\n' + results.slow_ranks + '\n';
    return print(text);
  }

  [[nodiscard]] bool print(const std::string& text) const {
    if (!speaks_ || write_output(text)) return true;
    say(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
    return false;
  }

  void say(const std::string& message) const {
    if (speaks_) fmt::print(stderr, "{}: {}\n", benchmark_.name, message);
  }

  int argc_;
  char** argv_;
  Options& options_;
  const Benchmark& benchmark_;
  std::optional<std::string> help_, usage_problem_;
  std::shared_ptr<Accelerator> gpu_;
  std::vector<Strategy> strategies_;
  std::optional<UserPattern> pattern_;
  std::string gpu_problem_, library_problem_;
  bool speaks_ = true;
};

}  // namespace

int run_benchmark(int argc, char** argv, Options& options, const Benchmark& benchmark) {
  return Program{argc, argv, options, benchmark}.main();
}

}  // namespace overlap::micro
