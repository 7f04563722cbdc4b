#include "micro/report/run_folder.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "micro/report/reporters.hpp"

namespace overlap::micro {
namespace {

[[noreturn]] void cannot_write(const std::filesystem::path& path, const std::string& cause) {
  throw std::runtime_error{fmt::format("cannot write {}: {}", path.string(), cause)};
}

void write_file(const std::filesystem::path& path, const std::string& text, const char* mode) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) cannot_write(path, std::strerror(errno));
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (std::fclose(file) != 0 || !written) cannot_write(path, std::strerror(errno));
}

void replace_file(const std::filesystem::path& path, const std::string& text) {
  const std::filesystem::path draft =
      path.parent_path() / fmt::format(".{}", path.filename().string());
  write_file(draft, text, "w");
  if (std::rename(draft.c_str(), path.c_str()) != 0) cannot_write(path, std::strerror(errno));
}

}  // namespace

RunFolder::RunFolder(std::filesystem::path path) : path_{std::move(path)} {
  std::error_code error;
  std::filesystem::create_directories(path_, error);
  if (error) cannot_write(path_, error.message());
  for (const char* name : {"results.csv", "samples.csv", "meta.json"}) {
    if (!std::filesystem::exists(path_ / name, error)) continue;
    throw std::runtime_error{fmt::format(
        "{} already holds a run ({} exists); choose another folder", path_.string(), name)};
  }
  write_file(path_ / "meta.json", "", "wx");  // Of two runs that got this far, one fails here.
}

void RunFolder::save(const Results& results, const Job& job) const {
  replace_file(path_ / "samples.csv", samples_csv(results, job));
  replace_file(path_ / "results.csv", results_csv(results, job));
  replace_file(path_ / "meta.json", meta_json(results, job));  // Last, since it says "completed".
}

}  // namespace overlap::micro
