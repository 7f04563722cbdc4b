#include "micro/measure/strategy.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <thread>
#include <utility>

namespace overlap::micro {
namespace {

using namespace std::chrono_literals;

// A thread rests once it has not run for this long, in which the rank leaves it the CPU.
constexpr auto kRestingTime = 200us;
constexpr auto kLongestWaitForRest = 20ms;
// A last timer may still expire after a stop. The watch then sees any that ticks 10 times a second.
constexpr auto kGraceTime = 50ms;
constexpr auto kWatchTime = 100ms;
// Many such last wake-ups.
constexpr double kSlackUs = 2000;

}  // namespace

Strategy::Strategy(const Mode& mode)
    : mode_{mode},
      library_{mode.name, mode.path},
      init_{library_.require<Call>("progress_init")},
      start_{library_.require<Call>("progress_start")},
      stop_{library_.require<Call>("progress_stop")},
      finalize_{library_.require<Call>("progress_finalize")} {
  library_.bind_to_itself("progress_");
  adopt_new_threads();
  // A copy of libprogress must not start its thread unasked either.
  const auto open = library_.find<decltype(progress_private_port)>("progress_private_port");
  if (const auto* port = open != nullptr ? open(loader::kPortRevision) : nullptr) {
    port->claim_thread();
  }
}

std::string Strategy::init() {
  enter();
  const int code = init_();
  const auto explain = library_.find<const char*(int)>("progress_strerror");
  if (code == 0 || explain == nullptr) return "";
  return fmt::format("--modes: {} cannot start: {}", library_.file().path, explain(code));
}

void Strategy::enter() {
  if (entered_) return;
  tally();
  entered_ = true;
  known_ = all_threads();
}

void Strategy::leave() {
  if (!entered_) return;
  adopt_new_threads();
  const auto give_up = std::chrono::steady_clock::now() + kLongestWaitForRest;
  for (double before_us = 0; std::exchange(before_us, cpu_us()) != before_us &&
                             std::chrono::steady_clock::now() < give_up;) {
    std::this_thread::sleep_for(kRestingTime);
  }
  tally();
  entered_ = false;
}

double Strategy::watch() const {
  if (threads_.empty()) return 0;
  std::this_thread::sleep_for(kGraceTime);
  const double before_us = cpu_us();
  std::this_thread::sleep_for(kWatchTime);
  return (cpu_us() - before_us) / std::chrono::duration<double, std::micro>{kWatchTime}.count();
}

bool Strategy::disturbs() {
  tally();
  return idle_us_ > kSlackUs + kMostIdleShare * rank_idle_us_;
}

void Strategy::begin_case() {
  tally();
  idle_us_ = rank_idle_us_ = 0;
}

double Strategy::cpu_us() const {
  double sum_us = 0;
  for (const pid_t thread : threads_) sum_us += cpu_time_us(thread);
  return sum_us;
}

void Strategy::adopt_new_threads() {
  std::erase_if(threads_, [&](pid_t thread) { return !known_.contains(thread); });  // Have ended.
  threads_.merge(threads_beyond(known_));
}

void Strategy::tally() {
  const double now_us = cpu_us();
  const double rank_now_us = cpu_time_us(getpid());
  if (!entered_) {
    idle_us_ += std::max(0.0, now_us - last_us_);
    rank_idle_us_ += rank_now_us - rank_last_us_;
  }
  last_us_ = now_us;
  rank_last_us_ = rank_now_us;
}

std::vector<Strategy> load_strategies(const std::vector<Mode>& modes) try {
  std::vector<Strategy> strategies;
  for (const Mode& mode : modes) {
    if (!mode.is_strategy()) continue;
    Strategy strategy{mode};
    for (const Strategy& earlier : strategies) {
      if (earlier.library() != strategy.library()) continue;
      throw UsageError{fmt::format("{} and {} are one file, which can be loaded only once; copy it",
                                   earlier.mode().name, mode.name)};
    }
    strategies.push_back(std::move(strategy));
  }
  return strategies;
} catch (const std::runtime_error& error) {
  throw UsageError{fmt::format("--modes: {}", error.what())};
}

}  // namespace overlap::micro
