#include "micro/measure/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <csignal>
#include <numeric>

#include "micro/cli/errors.hpp"
#include "micro/measure/ranks.hpp"
#include "support/node.hpp"

namespace overlap::micro {
namespace {

// Saving takes at most a twentieth of the run, and happens at most once a second.
constexpr double kSaveSpacingS = 1;
constexpr double kRunTimePerSaveTime = 20;
// Of the time of compute alone. Less is an MPI's housekeeping.
constexpr double kNotableThreadShare = 0.1;

// Set by the signal handler, read between samples.
std::atomic<bool> interrupted{false};

void catch_interruptions() {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted.store(true); };
  action.sa_flags = SA_RESTART | SA_RESETHAND;  // A second signal ends a run that is stuck.
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

// Long enough for the other ranks of a CPU to have a short turn each.
std::chrono::microseconds nap_for(const Job& job) {
  return std::chrono::microseconds{job.oversubscribed ? std::lround(20 * job.threads_per_cpu) : 0};
}

}  // namespace

Session::Session(Results results, const Options& options, const Job& job,
                 std::vector<Strategy> strategies, Outlets outlets)
    : options_{options},
      job_{job},
      comm_{nap_for(job)},
      compute_{options, job, comm_},
      modes_{comm_, options.thread_level != ThreadLevel::single},
      results_{std::move(results)},
      outlets_{std::move(outlets)} {
  results_.warnings = setup_warnings(job);
  catch_interruptions();
  save();
  next_save_s_ = 0;
  const std::string problem = support::first_error(own_failure_);
  if (!problem.empty()) throw UsageError{problem};
  modes_.add(std::move(strategies));
  watch_strategies();
}

// Even a thread that costs little may call into MPI, and so give the other modes progress.
void Session::watch_strategies() {
  for (const Strategy& strategy : modes_.strategies()) {
    const double share = comm_.max(strategy.watch());
    if (share > Strategy::kMostIdleShare) {
      spoil(strategy);
    } else if (share > 0) {
      warn(
          fmt::format("A thread of the strategy {} still wakes after its progress_stop ({:.2g}% of "
                      "a CPU). If it then calls MPI, the other modes get its progress too.",
                      strategy.mode().name, 100 * share));
    }
  }
}

void Session::check_strategies() {
  for (Strategy& strategy : modes_.strategies()) {
    if (strategy.disturbs()) spoil(strategy);
  }
}

void Session::spoil(const Strategy& strategy) {
  spoiled_ = true;
  fail(fmt::format(
      "a thread of the strategy {} goes on running after its progress_stop, which would spoil the "
      "other modes; make it sleep until the next progress_start",
      strategy.mode().name));
}

// The time is rank 0's.
bool Session::agree(std::span<double> sums) {
  if (stopped()) return false;
  if (interrupted.load()) fail("interrupted");
  std::vector state{own_failure_.empty() ? 0.0 : 1.0, comm_.rank() == 0 ? elapsed_s() : 0};
  state.insert(state.end(), sums.begin(), sums.end());
  comm_.sum(state);
  std::ranges::copy(std::span{state}.last(sums.size()), sums.begin());
  now_s_ = state[1];
  if (state[0] == 0) return true;
  stop_cause_ = support::first_error(own_failure_);
  spoiled_ = comm_.max(spoiled_ ? 1 : 0) > 0;
  return false;
}

void Session::fail(const std::string& cause) {
  if (own_failure_.empty()) own_failure_ = cause;
}

void Session::take_rounds(const std::function<bool(const Checkpoint&)>& round,
                          const std::function<CaseResult()>& so_far) {
  const RoundPlan plan{options_.samples, budget_used(), case_count_};
  long done = 0;
  const Checkpoint within_round = [&](double part) {
    checkpoint(plan.fraction_done(static_cast<double>(done) + part, case_seconds()), so_far);
  };
  for (; plan.another(done, case_seconds(), budget_used()); ++done) {
    if (!round(within_round)) return;
  }
  if (done < plan.wanted()) {
    warn("--max-time ran out, so there are fewer samples than were asked for.");
  }
}

void Session::checkpoint(double fraction_done, const std::function<CaseResult()>& so_far) {
  const double done = std::min(1.0, std::max(fraction_done, budget_used()));
  outlets_.show((static_cast<double>(case_index_) + done) / static_cast<double>(case_count_),
                case_name_);
  if (!outlets_.save || job_.test_device || elapsed_s() < next_save_s_) return;
  results_.cases.push_back(so_far());
  save();
  results_.cases.pop_back();
}

void Session::record(CaseResult result) {
  if (!stopped() && !modes_.strategies().empty()) {
    check_strategies();
    agree();
  }
  own_medians_.emplace_back(own_medians(result), std::nullopt);
  if (comm_.rank() != 0 || result.rows.empty() || spoiled_) return;
  warn_of_other_threads(result);
  if (std::ranges::count(result.rows, "contended", &Row::placement) > 0) {
    warn("No spare CPU was found, so offloaded threads ran on other ranks' CPUs.");
  }
  if (job_.test_device) {
    if (stopped()) return;
    return warn(fmt::format("Checked on a test device, whose timings are never reported: {}.",
                            describe(result.label)));
  }
  own_medians_.back().second = results_.cases.size();
  results_.cases.push_back(std::move(result));
  if (elapsed_s() >= next_save_s_) save();
}

void Session::warn_of_other_threads(const CaseResult& result) {
  double time_us = 0;
  double threads_us = 0;
  for (const Series& series : result.series) {
    if (series.kind != "compute") continue;
    time_us = std::accumulate(series.time_us.begin(), series.time_us.end(), time_us);
    threads_us =
        std::accumulate(series.thread_cpu_us.begin(), series.thread_cpu_us.end(), threads_us);
  }
  if (threads_us <= kNotableThreadShare * time_us) return;
  warn(
      "A thread that the benchmark cannot stop, such as the MPI's own, runs in every mode. Compute "
      "alone is given as the CPU time of the work itself.");
}

void Session::warn(const std::string& warning) {
  if (std::ranges::count(results_.warnings, warning) == 0) results_.warnings.push_back(warning);
}

void Session::link_bypassed(const Label& label) {
  results_.link_bypassed = true;
  skip(label,
       "its data does not cross the emulated link. The ranks that talk may share a host, a "
       "launcher's flag may have chosen shared memory, or the MPI shares the window's memory, as "
       "Open MPI 5 does for `allocate`. Use overlap_link --nodes, with a host for each rank");
}

void Session::begin_case(const Label& label, std::size_t index, std::size_t count) {
  agree();
  for (Strategy& strategy : modes_.strategies()) strategy.begin_case();
  case_name_ = describe(label);
  case_index_ = index;
  case_count_ = count;
  case_begin_s_ = now_s_;
  // What earlier cases left over is shared among the rest.
  case_budget_s_ =
      std::max(1e-9, options_.max_time_s - now_s_) / static_cast<double>(count - index);
}

void Session::skip(const Label& label, const std::string& reason) {
  results_.skipped.push_back({describe(label), reason});
}

// Only after the last sample: a gather may connect rank 0 to every other, and so slow its polling.
void Session::compare_ranks() {
  RankSurvey survey{job_};
  for (const auto& [medians, place] : own_medians_) {
    const std::vector<double> gathered = comm_.gather(medians);
    if (place) survey.add(results_.cases[*place], gathered);
  }
  results_.slow_ranks = survey.sentence();
}

const std::string& Session::finish() {
  results_.completed = agree();
  compare_ranks();
  save(true);
  agree();
  return stop_cause_;
}

// A failure stops the run, whose rows then still go to standard output.
void Session::save(bool last) {
  if (!outlets_.save) return;
  const double begin_s = elapsed_s();
  try {
    outlets_.save(results_, last);
  } catch (const std::runtime_error& error) {
    fail(error.what());
  }
  const double end_s = elapsed_s();
  next_save_s_ = end_s + std::max(kSaveSpacingS, kRunTimePerSaveTime * (end_s - begin_s));
}

}  // namespace overlap::micro
