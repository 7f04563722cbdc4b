#include "progress/report/delivery.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <utility>

#include "progress/base/error.hpp"
#include "support/job_id.hpp"
#include "support/node.hpp"

namespace overlap::progress {
namespace {

namespace fs = std::filesystem;

constexpr const char* kAsText = "1";

// Rank r's is the file's r-th; a rank without this library leaves zeros.
struct Part {
  std::array<char, 8> mode;
  RankReport figures;
  bool awaited = false;  // Its rank has only signed in.
};

std::string digest(const std::string& text) {
  return std::to_string(std::hash<std::string>{}(text));
}

std::string cannot_write(const std::string& path) {
  return "PROGRESS_REPORT names '" + path + "', which cannot be written: " + std::strerror(errno);
}

// A pipe, a device, or a descriptor of the process under any name, such as /dev/stdout.
bool is_stream(const std::string& path) {
  struct stat named {};
  if (stat(path.c_str(), &named) != 0 || S_ISDIR(named.st_mode)) return false;
  const auto is_open_as = [&](int descriptor) {
    struct stat open {};
    return fstat(descriptor, &open) == 0 && open.st_dev == named.st_dev &&
           open.st_ino == named.st_ino;
  };
  return !S_ISREG(named.st_mode) || is_open_as(STDOUT_FILENO) || is_open_as(STDERR_FILENO) ||
         path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/");
}

// Whether nothing is lost if a report takes its place.
bool is_replaceable(const std::string& path) {
  std::error_code missing;
  if (!fs::is_regular_file(path, missing) || fs::is_empty(path, missing)) return true;
  std::ifstream file{path};
  return is_json_report(file);
}

bool write_json(const std::string& path, const std::string& json) {
  if (!is_stream(path)) return bool{std::ofstream{path} << json << std::flush};
  // Through the descriptor itself: a second opening of a log would have an offset of its own.
  for (FILE* own : {stdout, stderr}) {
    std::error_code ignored;
    if (!fs::equivalent(path, own == stdout ? "/dev/stdout" : "/dev/stderr", ignored)) continue;
    return std::fputs(json.c_str(), own) >= 0 && std::fflush(own) == 0;
  }
  return bool{std::ofstream{path, std::ios::app} << json << std::flush};
}

// Where the nodes do not share that folder, each makes a report of its own ranks.
std::string path_for_parts(const std::string& destination) {
  std::error_code ignored;
  const bool is_file = destination != kAsText && !is_stream(destination);
  const fs::path folder = support::launched_on_one_node() ? fs::path{P_tmpdir}
                          : is_file                       ? fs::path{destination}.parent_path()
                                                          : fs::current_path(ignored);
  return folder / (".progress-report-" + digest(support::job_id() + destination +
                                                std::to_string(geteuid()) + OVERLAP_VERSION));
}

bool write_part(const std::string& path, const Part& part) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
  if (file < 0) return false;
  const auto offset = static_cast<off_t>(part.figures.rank * sizeof part);
  // NFS needs the lock to keep writes to one page apart. A file system without locks does not.
  const flock range{F_WRLCK, SEEK_SET, offset, sizeof part, 0};
  struct stat status {};
  const bool ours = fstat(file, &status) == 0 && status.st_uid == geteuid();
  if (ours) fcntl(file, F_SETLKW, &range);
  const bool written = ours && pwrite(file, &part, sizeof part, offset) == sizeof part;
  return close(file) == 0 && written;
}

bool awaits_a_part(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  const flock whole{F_RDLCK, SEEK_SET, 0, 0, 0};  // It also makes NFS drop what it has cached.
  fcntl(file, F_SETLKW, &whole);
  bool awaited = false;
  for (off_t at = offsetof(Part, awaited); !awaited && pread(file, &awaited, 1, at) == 1;) {
    at += sizeof(Part);
  }
  close(file);
  return awaited;
}

// Without ranks if another process was first.
Report take_parts(const std::string& path, int rank) {
  const std::string taken = path + '.' + std::to_string(rank);
  Report report;
  if (rename(path.c_str(), taken.c_str()) != 0) return report;
  std::ifstream file{taken, std::ios::binary};
  for (Part part{}; file.read(reinterpret_cast<char*>(&part), sizeof part);) {
    if (part.mode[0] == '\0') continue;
    if (report.mode.empty() || report.mode == "linked") report.mode = part.mode.data();
    report.ranks.push_back(part.figures);
  }
  unlink(taken.c_str());
  return report;
}

}  // namespace

std::string report_destination(const Settings& settings) {
  if (settings.report.empty()) {
    return settings.mode == Mode::observe && settings.log.empty() ? kAsText : "";
  }
  if (settings.report == kAsText) return kAsText;
  std::error_code error;
  std::string path = fs::absolute(settings.report, error);
  if (error) path = settings.report;
  if (is_stream(path)) return path;
  // Processes that cannot share a report must not overwrite each other's.
  MPI_Comm parent = MPI_COMM_NULL;
  check_mpi(PMPI_Comm_get_parent(&parent), "MPI_Comm_get_parent");
  if (parent != MPI_COMM_NULL) path.append(".spawned-").append(digest(support::job_id()));
  if (settings.local) path.append(".").append(std::to_string(support::world_rank()));
  return path;
}

std::string problem_with_destination(const std::string& destination) {
  if (destination.empty() || destination == kAsText) return {};
  // Opening a pipe would wait for its reader, and closing it would end the reader's input.
  if (is_stream(destination)) {
    return access(destination.c_str(), W_OK) == 0 ? "" : cannot_write(destination);
  }
  if (!is_replaceable(destination)) {
    return "PROGRESS_REPORT names '" + destination +
           "', which exists and is no earlier report; name another file, or remove it";
  }
  std::error_code ignored;
  const bool existed = fs::exists(fs::symlink_status(destination, ignored));
  if (!std::ofstream{destination, std::ios::app}) return cannot_write(destination);
  if (!existed) fs::remove(destination, ignored);
  return {};
}

void clear_earlier_report(const std::string& destination) {
  if (destination.empty() || destination == kAsText || is_stream(destination)) return;
  std::error_code missing;
  fs::resize_file(destination, 0, missing);
}

Delivery::Delivery(std::string destination, bool alone)
    : destination_{std::move(destination)},
      parts_{alone || support::world_size() == 1 ? "" : path_for_parts(destination_)} {
  // Only Open MPI says whether MPI_Finalize waits. MPICH's does on UCX, and not on libfabric.
  const auto* no_barrier = static_cast<bool*>(loader::find_mpi_variable("ompi_async_mpi_finalize"));
  if (parts_.empty() || (no_barrier != nullptr && !*no_barrier)) return;
  Part empty{.mode{}, .figures{}, .awaited = true};
  empty.figures.rank = support::world_rank();
  signed_in_ = write_part(parts_, empty);
}

void Delivery::contribute(const std::string& mode, const RankReport& own) {
  own_ = {mode, {own}};
  Part part{{}, own};
  mode.copy(part.mode.data(), part.mode.size() - 1);
  const bool written = parts_.empty() || write_part(parts_, part);
  if (written && signed_in_ && awaits_a_part(parts_)) own_ = {};  // A later rank will deliver.
  if (written || own.rank != 0) return;
  notice("the ranks cannot collect their figures in '" + parts_ + "' (" + std::strerror(errno) +
         "), so this report covers rank 0 alone");
  parts_.clear();
}

void Delivery::deliver() const {
  if (own_.ranks.empty()) return;
  const Report report = parts_.empty() ? own_ : take_parts(parts_, own_.ranks.front().rank);
  if (report.ranks.empty()) return;
  if (destination_ != kAsText) {
    // The program may have made a file of that name meanwhile.
    const std::string problem = problem_with_destination(destination_);
    if (problem.empty() && write_json(destination_, report_as_json(report))) return;
    notice(problem.empty() ? cannot_write(destination_) : problem);
  }
  std::fputs(report_as_text(report).c_str(), stderr);
}

}  // namespace overlap::progress
