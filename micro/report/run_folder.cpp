#include "micro/report/run_folder.hpp"

#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "micro/report/output_file.hpp"
#include "micro/report/reporters.hpp"

namespace overlap::micro {

RunFolder::RunFolder(std::filesystem::path path) : path_{std::move(path)} {
  if (is_stream(path_)) return;
  std::error_code error;
  std::filesystem::create_directories(path_, error);
  if (error) cannot_write(path_, error.message());
  DIR* const folder = access(path_.c_str(), W_OK) == 0 ? opendir(path_.c_str()) : nullptr;
  if (folder == nullptr) cannot_write(path_, std::strerror(errno));
  lock_.reset(folder, closedir);
  // Some shared file systems have no locks, and give another error.
  if (flock(dirfd(folder), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    cannot_write(path_, "another run is writing there");
  }
  for (const char* name : {"results.csv", "samples.csv", "ranks.csv", "meta.json"}) {
    if (is_free_for_output(path_ / name)) continue;
    throw std::runtime_error{fmt::format(
        "{} already holds a run ({} exists); choose another folder", path_.string(), name)};
  }
}

void RunFolder::save(const Results& results, const Job& job, bool last) const {
  const auto write = [&](const std::filesystem::path& path, Reporter* reporter) {
    if (last || !is_stream(path)) write_output_file(path, reporter(results, job));
  };
  if (!lock_) return write(path_, results_csv);
  write(path_ / "samples.csv", samples_csv);
  if (last) write(path_ / "ranks.csv", ranks_csv);
  write(path_ / "results.csv", results_csv);
  write(path_ / "meta.json", meta_json);  // Last, since it says "completed".
}

}  // namespace overlap::micro
