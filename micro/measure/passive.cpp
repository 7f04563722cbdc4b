#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "micro/measure/beside_compute.hpp"
#include "micro/measure/methods.hpp"
#include "micro/measure/verdict.hpp"

namespace overlap::micro {
namespace {

using namespace std::chrono_literals;

// Many naps of a progress thread and many time slices of the scheduler long.
constexpr double kWorkUs = 40'000;
// Origins stop well before their targets do, so that only a delay makes an operation too late.
constexpr auto kTrafficTime = 30ms;
// Gaps are random, so that they cannot fall in step with a thread's naps.
constexpr auto kShortestGap = 500us;
constexpr auto kLongestGap = 1500us;
constexpr std::size_t kMostOperations = kTrafficTime / kShortestGap;
// An operation's latency, its post and its completion.
constexpr std::size_t kParts = 3;

class Passive {
 public:
  Passive(Session& session, Sampler& sampler) : session_{session}, sampler_{sampler} {}

  void run() {
    if (!sampler_.warm_up()) return;
    run_beside_compute(
        session_, sampler_,
        {.work_us = kWorkUs,
         .idle = [this] { return sampler_.sample(true, 0); },
         .busy = std::bind_front(&Passive::time_phase, this),
         .judge = [](CaseResult& result) { result.verdict = passive_verdict(result.rows); }});
  }

 private:
  [[nodiscard]] bool is_target() const { return sampler_.computes(); }

  // Returns when each one began, in microseconds from `zero`.
  std::vector<double> time_operations(Clock::time_point zero, std::span<double> times_us) {
    std::uniform_int_distribution gap_us{kShortestGap.count(), kLongestGap.count()};
    std::vector<double> begins_us;
    begins_us.reserve(kMostOperations);
    const auto end = Clock::now() + kTrafficTime;
    do {
      spin_for(std::chrono::microseconds{gap_us(random_)});
      begins_us.push_back(microseconds(Clock::now() - zero));
      const Timing timing = sampler_.timed_step();
      std::ranges::copy(std::array{timing.total_us, timing.post_us, timing.wait_us},
                        &times_us[kParts * (begins_us.size() - 1)]);
    } while (Clock::now() < end && begins_us.size() < kMostOperations);
    return begins_us;
  }

  // Returns the targets' compute, and fills `operations` with those that count. No target begins
  // before any origin's `zero`.
  Timing time_phase(Clock::time_point zero, std::vector<Timing>& operations) {
    // Compute, the operations made, those that count, and the parts of each.
    std::array<double, 3 + kParts * kMostOperations> slowest{};
    const std::span times_us = std::span{slowest}.subspan<3>();
    std::vector<double> begins_us;
    if (is_target()) {
      slowest[0] = sampler_.timed_compute(kWorkUs);
    } else {
      begins_us = time_operations(zero, times_us);
    }

    // A delayed origin's last operations meet idle targets, and so many quick ones would outvote
    // the few that waited. The first always counts, so that the cell has a figure.
    const double shortest_us = -session_.comm().max(is_target() ? -slowest[0] : -HUGE_VAL);
    const auto in_time = static_cast<std::size_t>(std::max<std::ptrdiff_t>(
        1, std::ranges::lower_bound(begins_us, shortest_us) - begins_us.begin()));
    std::ranges::fill(times_us.subspan(kParts * in_time), 0);
    std::vector<double> own_us(in_time);
    for (std::size_t i = 0; i < in_time; ++i) own_us[i] = times_us[kParts * i];
    const OwnTimes own = is_target() ? OwnTimes{slowest[0], slowest[0]} : OwnTimes{median(own_us)};
    slowest[1] = static_cast<double>(begins_us.size());
    slowest[2] = static_cast<double>(in_time);
    session_.comm().max(slowest);

    // A target can check its sums only if every origin has added equally often.
    const auto count = static_cast<std::size_t>(slowest[1]);
    for (std::size_t made = begins_us.size(); !is_target() && made < count; ++made)
      sampler_.timed_step();
    sampler_.operation().repeated(static_cast<long>(count));
    session_.comm().barrier();

    operations.clear();
    for (std::size_t i = 0; i < kParts * static_cast<std::size_t>(slowest[2]); i += kParts) {
      operations.push_back({times_us[i], 0, times_us[i + 1], times_us[i + 2]});
    }
    return {.total_us = slowest[0], .own = own};
  }

  Session& session_;
  Sampler& sampler_;
  std::mt19937 random_{static_cast<unsigned>(session_.comm().rank())};
};

}  // namespace

void run_passive(Session& session, Sampler& sampler) { Passive{session, sampler}.run(); }

}  // namespace overlap::micro
