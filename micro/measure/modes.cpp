#include "micro/measure/modes.hpp"

#include <array>
#include <stdexcept>
#include <utility>

#include "progress/loader/port.hpp"
#include "progress/progress.h"
#include "support/node.hpp"

namespace overlap::micro {
namespace {

// The thread parks at once, unless it waits for a CPU.
constexpr std::chrono::milliseconds kLongestSettling{20};

void check_progress(int code) {
  if (code == PROGRESS_ERR_SETTING) throw BadProgressSetting{};
  if (code != PROGRESS_SUCCESS) throw std::runtime_error{progress_strerror(code)};
}

progress_stats current_stats() {
  progress_stats stats = PROGRESS_STATS_INIT;
  check_progress(progress_get_stats(&stats));
  return stats;
}

}  // namespace

void ModeSwitch::claim_thread() {
  if (const auto* port = progress_private_port(loader::kPortRevision)) port->claim_thread();
}

ModeSwitch::ModeSwitch(const Comm& comm, bool threaded) : comm_{comm}, threaded_{threaded} {
  if (threaded_) check_progress(progress_init());
}

ModeSwitch::~ModeSwitch() {
  for (const Strategy& strategy : strategies_) {
    // After an error of this rank alone the job aborts, and the others would not join in.
    if (std::uncaught_exceptions() == 0) strategy.finalize();
  }
  if (threaded_) progress_finalize();
}

void ModeSwitch::add(std::vector<Strategy> strategies) {
  for (Strategy& strategy : strategies) {
    const std::string problem = support::first_error(strategy.init());
    if (!problem.empty()) {
      for (const Strategy& earlier : std::exchange(strategies_, {})) earlier.finalize();
      throw UsageError{problem};
    }
    strategies_.push_back(std::move(strategy));
    enter(strategies_.back().mode());
    enter(Mode::none);
  }
}

void ModeSwitch::enter(const Mode& mode) {
  if (!threaded_) return;
  strategy_ = nullptr;
  for (Strategy& each : strategies_) {
    if (each.mode() == mode) {
      strategy_ = &each;
    } else {
      each.leave();
    }
  }
  ours_ = mode.has_our_thread();
  // The libprogress that we link can be a strategy too, and then has its default placement.
  const bool linked =
      strategy_ != nullptr && strategy_->library().find<int()>("progress_start") == progress_start;
  check_progress(progress_set_placement(linked                    ? PROGRESS_PLACEMENT_DEFAULT
                                        : mode == Mode::offloaded ? PROGRESS_PLACEMENT_OFFLOAD
                                                                  : PROGRESS_PLACEMENT_INHERIT));
  if (!ours_ && !linked) {
    const auto give_up = std::chrono::steady_clock::now() + kLongestSettling;
    while (current_stats().parked == 0 && std::chrono::steady_clock::now() < give_up) comm_.idle();
  }
  if (strategy_ != nullptr) strategy_->enter();
  start();
  stop();
}

std::string ModeSwitch::placement(const Mode& mode) {
  if (!mode.has_our_thread()) return {};
  static constexpr std::array kNames{"", "dedicated", "smt", "shared", "contended"};
  static_assert(PROGRESS_ON_DEDICATED == 1 && PROGRESS_ON_CONTENDED == 4);
  enter(mode);
  return kNames.at(static_cast<std::size_t>(comm_.max(current_stats().placement)));
}

void ModeSwitch::set_hook(void (*hook)(void*), void* argument) {
  check_progress(progress_set_hook(hook, argument));
}

void ModeSwitch::clear_hook() noexcept { progress_set_hook(nullptr, nullptr); }

void ModeSwitch::start() const {
  if (ours_) check_progress(progress_start());
  if (strategy_ != nullptr) strategy_->start();
}

void ModeSwitch::stop() const {
  if (ours_) check_progress(progress_stop());
  if (strategy_ != nullptr) strategy_->stop();
}

}  // namespace overlap::micro
