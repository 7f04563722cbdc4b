// What the options and the environment ask for.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "progress/progress.h"
#include "support/launchers.hpp"

namespace overlap::progress {

// The values of the first two are those of the C constants.
enum class Placement { automatic = PROGRESS_PLACEMENT_AUTO, inherit, offload };
enum class Wait { automatic = PROGRESS_WAIT_AUTO, spin, sleep };
enum class Wake { automatic, events, timer };
enum class Mode { on, observe, off };
enum class ThreadLevel { automatic, multiple, serialized };

struct Settings {
  Placement placement = Placement::automatic;
  Wait wait = Wait::automatic;
  Wake wake = Wake::automatic;
  std::optional<std::chrono::microseconds> interval;
  std::vector<int> cpus;
  Mode mode = Mode::on;
  ThreadLevel thread_level = ThreadLevel::automatic;
  bool local = false, lend = true;
  std::string report;  // Empty, "1" or a path.
  std::string log;     // Empty, or a folder.

  // The first bad value, as a message. The others are still read, so that a rank with a bad one
  // knows whether to take part in the exchange that tells the rest.
  std::string problem;
};

// `options` may be null. An empty variable counts as unset, except for DISABLE_UTI.
Settings read_settings(const progress_options* options,
                       const support::Environment& environment = support::process_environment);

}  // namespace overlap::progress
