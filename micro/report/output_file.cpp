#include "micro/report/output_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <optional>
#include <random>

namespace overlap::micro {
namespace {

namespace fs = std::filesystem;

// Opening /dev/stdout again would give a job's log a second file offset.
std::optional<int> standard_descriptor(const fs::path& path) {
  struct stat named {};
  struct stat open {};
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    if (stat(path.c_str(), &named) == 0 && fstat(descriptor, &open) == 0 &&
        named.st_dev == open.st_dev && named.st_ino == open.st_ino) {
      return descriptor;
    }
  }
  return std::nullopt;
}

bool write_and_close(std::FILE* file, const std::string& text) {
  if (file == nullptr) return false;
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  return std::fclose(file) == 0 && written;
}

// Through any symbolic link, which stays.
void replace_file(const fs::path& path, const std::string& text) {
  const fs::path target = fs::weakly_canonical(path);
  const fs::path draft =
      target.parent_path() / fmt::format(".overlap-{:08x}", std::random_device{}());
  std::FILE* const file = std::fopen(draft.c_str(), "wx");
  if (file == nullptr) cannot_write(path, std::strerror(errno));
  if (struct stat old{}; stat(target.c_str(), &old) == 0) fchmod(fileno(file), old.st_mode & 07777);
  if (write_and_close(file, text) && std::rename(draft.c_str(), target.c_str()) == 0) return;
  const std::string cause = std::strerror(errno);
  unlink(draft.c_str());
  cannot_write(path, cause);
}

}  // namespace

void cannot_write(const fs::path& path, const std::string& cause) {
  throw std::runtime_error{fmt::format("cannot write {}: {}", path.string(), cause)};
}

bool is_stream(const fs::path& path) {
  std::error_code absent;
  const fs::file_status status = fs::status(path, absent);
  return fs::is_fifo(status) || fs::is_character_file(status) || standard_descriptor(path);
}

bool is_free_for_output(const fs::path& path) {
  if (!fs::exists(fs::symlink_status(path)) || is_stream(path)) return true;
  return fs::is_regular_file(path) && fs::is_empty(path) && access(path.c_str(), W_OK) == 0;
}

void write_output_file(const fs::path& path, const std::string& text) {
  if (!is_stream(path)) return replace_file(path, text);
  const std::optional<int> descriptor = standard_descriptor(path);
  std::FILE* const stream =
      descriptor ? fdopen(dup(*descriptor), "w") : std::fopen(path.c_str(), "a");
  if (!write_and_close(stream, text)) cannot_write(path, std::strerror(errno));
}

}  // namespace overlap::micro
