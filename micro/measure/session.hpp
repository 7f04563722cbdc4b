// What a case needs while it is measured: its share of the time, a way to stop all ranks together,
// and somewhere to leave its results.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "micro/job/job.hpp"
#include "micro/job/mpi.hpp"
#include "micro/measure/budget.hpp"
#include "micro/measure/compute.hpp"
#include "micro/measure/modes.hpp"
#include "micro/measure/results.hpp"

namespace overlap::micro {

using Clock = std::chrono::steady_clock;

inline double microseconds(Clock::duration time) {
  return std::chrono::duration<double, std::micro>{time}.count();
}

// Where a run shows how far it is, and keeps what it has so far.
struct Outlets {
  std::function<void(double fraction_done, const std::string& case_name)> show;
  std::function<void(const Results&, bool last)>
      save{};  // May be empty. Throws std::runtime_error.
};

class Session {
 public:
  // Collective. `results` are empty but for their names. Throws UsageError or BadProgressSetting.
  Session(Results results, const Options& options, const Job& job, std::vector<Strategy> strategies,
          Outlets outlets);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const Comm& comm() const { return comm_; }
  ModeSwitch& modes() { return modes_; }
  Compute& compute() { return compute_; }

  // Collective, and a barrier. Returns false, on all ranks, once any has failed or been
  // interrupted; the case then records what it has and returns. It adds up `sums` on the way.
  bool agree(std::span<double> sums = {});
  // Local: stops the run at the next agree().
  void fail(const std::string& cause);
  // Local: stops it too, and drops the case, if a stopped strategy has disturbed the other modes.
  void check_strategies();
  [[nodiscard]] bool stopped() const { return !stop_cause_.empty(); }

  // As of the last agree(), and so the same on all ranks: seconds since the case began, and that
  // as a fraction of the case's share of --max-time.
  [[nodiscard]] double case_seconds() const { return now_s_ - case_begin_s_; }
  [[nodiscard]] double budget_used() const { return case_seconds() / case_budget_s_; }

  // Collective. Calls `round` until the case has enough samples or is out of time, or `round`
  // returns false. Between samples, `round` calls `checkpoint` with the fraction of it that is
  // done. That draws the bar and, now and then, saves `so_far()`, so that a killed run leaves its
  // rows.
  using Checkpoint = std::function<void(double fraction_of_round)>;
  void take_rounds(const std::function<bool(const Checkpoint& checkpoint)>& round,
                   const std::function<CaseResult()>& so_far);
  // Collective. The case's final result. Only rank 0's is kept.
  void record(CaseResult result);
  // Said once, however many cases give it.
  void warn(const std::string& warning);

  // For the program's main loop.
  void begin_case(const Label& label, std::size_t index, std::size_t count);
  void skip(const Label& label, const std::string& reason);
  // The other cases go on, but the run fails in the end.
  void link_bypassed(const Label& label);
  // Collective. Saves the files for the last time. The cause is empty if the run completed.
  const std::string& finish();
  [[nodiscard]] const Results& results() const { return results_; }

 private:
  [[nodiscard]] double elapsed_s() const { return microseconds(Clock::now() - begin_) / 1e6; }
  void checkpoint(double fraction_done, const std::function<CaseResult()>& so_far);
  void save(bool last = false);
  void compare_ranks();
  void watch_strategies();
  void spoil(const Strategy& strategy);
  void warn_of_other_threads(const CaseResult& result);

  const Options& options_;
  const Job& job_;
  Comm comm_;
  Compute compute_;
  ModeSwitch modes_;
  Results results_;
  Outlets outlets_;
  // For each recorded case: this rank's own_medians and, if rank 0 has kept it, its place in the
  // results.
  std::vector<std::pair<std::vector<double>, std::optional<std::size_t>>> own_medians_;

  Clock::time_point begin_ = Clock::now();
  double now_s_ = 0, case_begin_s_ = 0, case_budget_s_ = 1, next_save_s_ = 0;
  std::size_t case_index_ = 0, case_count_ = 1;
  std::string case_name_;
  std::string own_failure_, stop_cause_;
  bool spoiled_ = false;
};

}  // namespace overlap::micro
