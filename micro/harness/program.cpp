#include "micro/harness/program.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <cstring>
#include <thread>

#include "delay/delay.h"
#include "micro/harness/accelerator.hpp"
#include "micro/harness/errors.hpp"
#include "micro/harness/report/csv.hpp"
#include "micro/harness/report/json.hpp"
#include "support/launchers.hpp"
#include "support/node.hpp"

namespace overlap::micro {
namespace {

// Open MPI 5's launcher reads 4 KiB at a time, and can lose the start of a line that a read cuts.
// So it gets whole lines, in smaller pieces, with time to read each.
bool write_output(std::string_view text) {
  while (!text.empty()) {
    std::size_t length = text.size();
#if OMPI_MAJOR_VERSION >= 5
    length = std::min(text.find('\n', 1024), length - 1) + 1;
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
#endif
    if (std::fwrite(text.data(), 1, length, stdout) != length || std::fflush(stdout) != 0) {
      return false;
    }
    text.remove_prefix(length);
  }
  return true;
}

enum Status { kSuccess = 0, kFailure = 1, kBadUsage = 2 };

void require_runnable(const std::vector<Experiment>& plan) {
  const auto runs = [](const Experiment& each) { return each.skip_reason.empty(); };
  if (std::ranges::any_of(plan, runs)) return;
  throw UsageError{fmt::format("{}: {}", describe(plan.at(0).label), plan.at(0).skip_reason)};
}

// Under another MPI's launcher, every process would measure by itself as a job of one rank.
void require_one_job(const Job& job) {
  const auto launched = support::split_job(static_cast<int>(job.ranks.size()));
  if (!launched) return;
  throw UsageError{fmt::format(
      "{} started several processes, but they did not join one job; use the launcher of the MPI "
      "that this was built for ({}), or with srun, that MPI's --mpi",
      launched->launcher, job.mpi_version)};
}

// Collective. The ranks that give the same `pool` draw on the same `available` bytes.
void require_room(const std::vector<Experiment>& plan, double Experiment::*bytes,
                  const std::string& pool, const std::string& what, double available) {
  std::vector<double> needed;
  needed.reserve(plan.size());
  for (const Experiment& each : plan) needed.push_back(each.skip_reason.empty() ? each.*bytes : 0);
  const support::Node sharers{pool};
  OVERLAP_CHECK(MPI_Allreduce(MPI_IN_PLACE, needed.data(), static_cast<int>(needed.size()),
                              MPI_DOUBLE, MPI_SUM, sharers.comm()));
  std::string problem;
  for (std::size_t i = 0; i < plan.size() && problem.empty(); ++i) {
    if (needed[i] <= available) continue;
    problem = too_large(
        plan[i].label, needed[i],
        fmt::format("{} for its {} rank{}", what, sharers.size(), sharers.size() == 1 ? "" : "s"),
        available);
  }
  problem = support::first_error(problem);
  if (!problem.empty()) throw UsageError{problem};
}

// Linux grants memory that it does not have, and then kills the job that touches it.
void require_memory(const std::vector<Experiment>& plan, const Job& job) {
  const RankInfo& own = job.ranks[support::world_rank()];
  require_room(plan, &Experiment::bytes_per_rank, own.machine, own.host,
               available_memory_bytes().value_or(INFINITY));
  if (!job.gpu) return;
  require_room(plan, &Experiment::device_bytes, own.machine + own.gpu,
               fmt::format("GPU {} of {}", own.gpu, own.host),
               static_cast<double>(job.gpu->device().free_bytes()));
}

// An MPI may allocate a temporary for each operation. glibc gives such memory back to the kernel
// more readily on the main thread than on others, and the page faults that a progress thread then
// saves would read as overlap.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // The most that glibc accepts.
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
}

void run_cases(Session& session, const std::vector<Experiment>& plan) {
  keep_freed_memory();
  for (std::size_t index = 0; index < plan.size() && !session.stopped(); ++index) {
    const Experiment& each = plan[index];
    try {
      if (!each.skip_reason.empty()) throw Unsupported{each.skip_reason};
      if (!each.warning.empty()) session.warn(each.warning);
      malloc_trim(0);  // What the last case left.
      session.begin_case(each.label, index, plan.size());
      if (!session.stopped()) each.measure(session, each.label);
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

    if (!help_ && !usage_problem_) open_gpu();
    int provided = 0;
    const int wanted = choose_thread_level();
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
      MPI_Abort(MPI_COMM_WORLD, kFailure);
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
      const bool alone = benchmark_.only_plain() && !gpu_ && !preload_is_on();
      options_.thread_level = alone ? ThreadLevel::single : ThreadLevel::serialized;
    }
    constexpr std::array kLevels{MPI_THREAD_SINGLE, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE};
    return kLevels.at(static_cast<std::size_t>(*options_.thread_level));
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

  int run() {
    gpu_problem_ = support::first_error(gpu_problem_);
    if (!gpu_problem_.empty()) {
      if (options_.gpu.required()) throw UsageError{gpu_problem_};
      gpu_.reset();
    }
    const Job job = survey_job(argc_, argv_, options_, std::move(gpu_));
    require_one_job(job);
    if (std::ssize(job.ranks) < benchmark_.least_ranks) {
      throw UsageError{fmt::format(
          "needs at least {0} ranks, but has {1}; start it with `mpirun -np {0}`, using the "
          "launcher of the MPI that it was built for ({2})",
          benchmark_.least_ranks, job.ranks.size(), job.mpi_version)};
    }
    const std::vector<Experiment> plan = benchmark_.plan(job);
    require_memory(plan, job);
    require_runnable(plan);

    Session session{benchmark_.name, options_, job};
    if (!gpu_problem_.empty()) session.warn(fmt::format("No GPU is measured: {}.", gpu_problem_));
    ndelay_init(0);
    run_cases(session, plan);
    if (session.results().skipped.size() == plan.size()) session.fail("no case could run");
    const std::string stop_cause = session.finish();
    const bool printed = report(session.results(), job);
    if (!stop_cause.empty()) say(stop_cause + "; the run is incomplete");
    return printed && stop_cause.empty() ? kSuccess : kFailure;
  }

  [[nodiscard]] bool report(const Results& results, const Job& job) const {
    if (!speaks_) return true;
    std::map<std::string, Reporter> reporters = benchmark_.reporters;
    reporters["csv"] = results_csv;
    reporters["json"] = results_json;
    const bool printed = print(reporters.at(options_.format)(results, job));
    for (const Skipped& each : results.skipped) {
      say(fmt::format("skipped {}: {}", each.what, each.reason));
    }
    for (const std::string& warning : results.warnings) say("warning: " + warning);
    return printed;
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
  std::string gpu_problem_;
  bool speaks_ = true;
};

}  // namespace

std::string too_large(const Label& label, double needed, const std::string& where,
                      double available) {
  return fmt::format(
      "{} needs {:.1f} GiB of memory on {}, but {:.1f} GiB is available; use a smaller -m",
      describe(label), needed / 0x1p30, where, available / 0x1p30);
}

int run_benchmark(int argc, char** argv, Options& options, const Benchmark& benchmark) {
  return Program{argc, argv, options, benchmark}.main();
}

}  // namespace overlap::micro
