#include "micro/measure/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <csignal>

#include "micro/cli/errors.hpp"
#include "support/node.hpp"

namespace overlap::micro {
namespace {

// Saving takes at most a twentieth of the run, and happens at most once a second.
constexpr double kSaveSpacingS = 1;
constexpr double kRunTimePerSaveTime = 20;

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

Session::Session(const std::string& benchmark, const Options& options, const Job& job,
                 Outlets outlets)
    : options_{options},
      job_{job},
      comm_{nap_for(job)},
      modes_{comm_, options.thread_level != ThreadLevel::single},
      compute_{options, job, comm_},
      results_{.benchmark = benchmark, .warnings = setup_warnings(job)},
      outlets_{std::move(outlets)} {
  catch_interruptions();
  save();
  next_save_s_ = 0;
  const std::string problem = support::first_error(own_failure_);
  if (!problem.empty()) throw UsageError{problem};
}

bool Session::agree() {
  if (stopped()) return false;
  if (interrupted.load()) fail("interrupted");
  std::array state{own_failure_.empty() ? 0.0 : 1.0, elapsed_s()};
  comm_.max(state);
  now_s_ = state[1];
  if (state[0] != 0) stop_cause_ = support::first_error(own_failure_);
  return !stopped();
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
  if (comm_.rank() != 0 || result.rows.empty()) return;
  if (std::ranges::count(result.rows, "contended", &Row::placement) > 0) {
    warn("No spare CPU was found, so offloaded threads ran on other ranks' CPUs.");
  }
  if (job_.test_device) {
    if (stopped()) return;
    return warn(fmt::format("Checked on a test device, whose timings are never reported: {}.",
                            describe(result.label)));
  }
  results_.cases.push_back(std::move(result));
  if (elapsed_s() >= next_save_s_) save();
}

void Session::warn(const std::string& warning) {
  if (std::ranges::count(results_.warnings, warning) == 0) results_.warnings.push_back(warning);
}

void Session::link_bypassed(Label label) {
  label.size_bytes = 0;
  results_.link_bypassed = true;
  warn(fmt::format(
      "The traffic of {} did not cross the emulated link, so its figures are not the link's. A "
      "launcher's flag may have chosen shared memory, or the ranks that talk may share a host.",
      describe(label)));
}

void Session::begin_case(const Label& label, std::size_t index, std::size_t count) {
  agree();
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

const std::string& Session::finish() {
  results_.completed = agree();
  save();
  agree();
  return stop_cause_;
}

// A failure stops the run, whose rows then still go to standard output.
void Session::save() {
  if (!outlets_.save) return;
  const double begin_s = elapsed_s();
  try {
    outlets_.save(results_);
  } catch (const std::runtime_error& error) {
    fail(error.what());
  }
  const double end_s = elapsed_s();
  next_save_s_ = end_s + std::max(kSaveSpacingS, kRunTimePerSaveTime * (end_s - begin_s));
}

}  // namespace overlap::micro
