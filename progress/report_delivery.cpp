#include "progress/report_delivery.hpp"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "progress/error.hpp"
#include "support/node.hpp"

namespace overlap::progress {
namespace {

bool writes_report(const Settings& settings) {
  return settings.local || support::world_rank() == 0;
}
bool names_file(const Settings& settings) {
  return !settings.report.empty() && settings.report != "1";
}

// Fixed at the first call, since the program may then change its folder or leave its parent.
const std::string& report_path(const Settings& settings) {
  static const std::string fixed = [&] {
    std::error_code error;
    std::string path = std::filesystem::absolute(settings.report, error);
    if (error) path = settings.report;
    // Processes that cannot share a report must not overwrite each other's.
    MPI_Comm parent = MPI_COMM_NULL;
    PMPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) path.append(".spawned-").append(std::to_string(getpid()));
    if (settings.local) path.append(".").append(std::to_string(support::world_rank()));
    return path;
  }();
  return fixed;
}

std::string cannot_write(const std::string& path) {
  return "PROGRESS_REPORT names '" + path + "', which cannot be written: " + std::strerror(errno);
}

std::string problem_with_path(const std::string& path) {
  std::error_code ignored;
  const bool existed = std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
  if (!std::ofstream{path, std::ios::app}) return cannot_write(path);
  if (!existed) std::filesystem::remove(path, ignored);
  return {};
}

}  // namespace

bool agree_on_report(const Settings& settings) {
  int wanted = !settings.report.empty() || settings.mode == Mode::observe ? 1 : 0;
  if (!settings.local) {
    check_mpi(PMPI_Allreduce(MPI_IN_PLACE, &wanted, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD),
              "MPI_Allreduce");
  }
  return wanted != 0;
}

void check_report_path(const Settings& settings) {
  const bool writer = writes_report(settings);
  std::string problem =
      writer && names_file(settings) ? problem_with_path(report_path(settings)) : "";
  if (!settings.local) problem = support::first_error(problem);
  if (problem.empty()) return;
  if (writer) notice(problem);
  throw Error{PROGRESS_ERR_SETTING, problem};
}

void deliver_report(const Settings& settings, const std::string& mode, const RankReport& own) {
  Report report{mode, {own}};
  if (!settings.local) {
    if (writes_report(settings)) report.ranks.resize(support::world_size());
    PMPI_Gather(&own, sizeof own, MPI_BYTE, report.ranks.data(), sizeof own, MPI_BYTE, 0,
                MPI_COMM_WORLD);
  }
  if (!writes_report(settings)) return;
  if (names_file(settings)) {
    const std::string& path = report_path(settings);
    if (std::ofstream{path} << report_as_json(report) << std::flush) return;
    notice(cannot_write(path));
  }
  std::fputs(report_as_text(report).c_str(), stderr);
}

}  // namespace overlap::progress
