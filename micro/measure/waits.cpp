#include <algorithm>
#include <array>

#include "micro/measure/beside_compute.hpp"
#include "micro/measure/methods.hpp"
#include "micro/measure/verdict.hpp"

namespace overlap::micro {
namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

// The partners post after this pause, when the waiting ranks have left the barrier and so take
// nothing from a queue that is meant to fill.
constexpr double kPauseUs = 250;
// The waiting ranks begin at least this long after that, when the partners have left MPI.
constexpr double kLeastHeadStartUs = 500;
// The compute is at least this many times the idle wait, so that a slow transfer cannot pass for a
// wait that needed the partner.
constexpr double kWorkPerIdleWait = 5;
constexpr int kWaitPilots = 3;

class Waits {
 public:
  Waits(Session& session, Sampler& sampler) : session_{session}, sampler_{sampler} {}

  void run() {
    if (!sampler_.warm_up() || !fit()) return;
    const auto busy = [this](Clock::time_point, std::vector<Timing>& operations) {
      const Timing timing = time_wait(work_us_);
      operations = {timing};
      return Timing{.total_us = timing.compute_phase_us, .own = timing.own};
    };
    const auto judge = [](CaseResult& result) {
      for (Row& row : result.rows) row.needs_partner = waits_out_compute(row);
    };
    run_beside_compute(session_, sampler_, {work_us_, [this] { return idle(); }, busy, judge});
  }

 private:
  // Lengthens the head start for a partner whose posts are slow, and the compute for a slow
  // transfer.
  bool fit() {
    std::vector<double> waits_us, posts_us;
    for (int pilot = 0; pilot < kWaitPilots; ++pilot) {
      const std::optional<Timing> timing = idle();
      if (!timing) return false;
      waits_us.push_back(timing->total_us);
      posts_us.push_back(partner_post_us_);
    }
    const double post_us = median(posts_us);
    head_start_us_ = std::max(kLeastHeadStartUs, 1.5 * post_us);
    work_us_ = std::max(microseconds(session_.options().partner_compute),
                        kWorkPerIdleWait * std::max(median(waits_us), post_us));
    return true;
  }

  std::optional<Timing> idle() {
    return sampler_.take(true, [this](Clock::time_point) { return time_wait(0); });
  }

  // The wait and its parts are the waiting ranks', and the compute phase is the partners'.
  Timing time_wait(double work_us) {
    Timing own;
    double post_us = 0;
    if (sampler_.computes()) {
      spin_for(Microseconds{kPauseUs});
      const auto begin = Clock::now();
      sampler_.operation().post_whole();
      post_us = microseconds(Clock::now() - begin);
      own.compute_phase_us = sampler_.timed_compute(work_us);
      sampler_.operation().complete();
      own.own = {microseconds(Clock::now() - begin), own.compute_phase_us};
    } else {
      spin_for(Microseconds{kPauseUs + head_start_us_});
      own = sampler_.timed_step();
      own.own = {own.total_us};
    }
    std::array times{own.total_us, own.compute_phase_us, own.post_us, own.wait_us, post_us};
    session_.comm().max(times);
    partner_post_us_ = times[4];
    return {.total_us = times[0],
            .compute_phase_us = times[1],
            .post_us = times[2],
            .wait_us = times[3],
            .own = own.own};
  }

  Session& session_;
  Sampler& sampler_;
  double head_start_us_ = kLeastHeadStartUs;
  double work_us_ = 0;
  double partner_post_us_ = 0;  // In the last sample.
};

}  // namespace

void run_waits(Session& session, Sampler& sampler) { Waits{session, sampler}.run(); }

}  // namespace overlap::micro
