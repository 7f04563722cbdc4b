#include "micro/measure/modes.hpp"

#include <array>
#include <stdexcept>

#include "progress/loader/port.hpp"
#include "progress/progress.h"

namespace overlap::micro {
namespace {

// The thread parks at once, unless it waits for a CPU.
constexpr std::chrono::milliseconds kLongestSettling{20};

void check_progress(int code) {
  if (code == PROGRESS_ERR_SETTING) throw BadProgressSetting{};
  if (code != PROGRESS_SUCCESS) throw std::runtime_error{progress_strerror(code)};
}

void use_wrappers(bool wrapped) {
  if (const auto* port = progress_private_port(loader::kPortRevision)) port->use_wrappers(wrapped);
}

progress_stats current_stats() {
  progress_stats stats = PROGRESS_STATS_INIT;
  check_progress(progress_get_stats(&stats));
  return stats;
}

}  // namespace

void ModeSwitch::claim_thread() { use_wrappers(false); }

ModeSwitch::ModeSwitch(const Comm& comm, bool threaded) : comm_{comm}, threaded_{threaded} {
  if (threaded_) check_progress(progress_init());
}

ModeSwitch::~ModeSwitch() {
  if (threaded_) progress_finalize();
}

void ModeSwitch::enter(Mode mode) {
  if (!threaded_) return;
  mode_ = mode;
  use_wrappers(has_thread(mode));
  if (!has_thread(mode)) {
    const auto give_up = std::chrono::steady_clock::now() + kLongestSettling;
    while (current_stats().parked == 0 && std::chrono::steady_clock::now() < give_up) comm_.idle();
    return;
  }
  check_progress(progress_set_placement(mode == Mode::progress ? PROGRESS_PLACEMENT_INHERIT
                                                               : PROGRESS_PLACEMENT_OFFLOAD));
  start();
  stop();
}

std::string ModeSwitch::placement(Mode mode) {
  if (!has_thread(mode)) return {};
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
  if (has_thread(mode_)) check_progress(progress_start());
}

void ModeSwitch::stop() const {
  if (has_thread(mode_)) check_progress(progress_stop());
}

}  // namespace overlap::micro
