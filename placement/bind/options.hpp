// overlap_bind's command line, and the variables that stand in for its flags.
#pragma once

#include <string>
#include <vector>

#include "placement/bind/node.hpp"
#include "placement/bind/request.hpp"
#include "support/launchers.hpp"

namespace overlap::placement {

enum class Profiler { kNone, kRocprof, kNsys, kPerf };

struct BindOptions {
  Request request;  // Its rank count is settled later, from `ranks` or the launcher.
  std::optional<int> ranks;
  std::optional<CpuSet> cpus;
  std::string topology;
  std::vector<int> gpu_numa;
  Vendor vendor = Vendor::kUnknown;
  Profiler profiler = Profiler::kNone;
  std::string profile_dir = ".";
  bool keep_gpus_visible = false;
  bool plan = false;
  bool report = false;
  bool json = false;
  bool help = false;
  bool version = false;
  std::vector<std::string> command;
};

// Options end at the first word that is not one. Throws std::invalid_argument.
BindOptions parse_bind_options(int argc, char** argv, const support::Environment& environment);
std::string bind_help();

}  // namespace overlap::placement
