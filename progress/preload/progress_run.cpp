// Runs one rank of an unmodified MPI program with libprogress_preload.
#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "support/launchers.hpp"

namespace {

namespace fs = std::filesystem;
using overlap::support::variable;

constexpr const char* kUsage = R"(Usage: mpirun -np N progress_run PROGRAM [ARGUMENT...]

Gives an MPI program asynchronous progress, with no rebuild and no spare core.

  PROGRESS_REPORT=1|PATH   at the end, show the time spent waiting (PATH: as JSON)
  PROGRESS_MODE=observe    the same report with no thread, to see if the program is starved
  PROGRESS_MODE=off        pass every call through

The manual (preload.md) lists the other variables.
)";

[[noreturn]] void fail(int status, const std::string& problem) {
  if (overlap::support::launched_as_first_rank()) {
    std::fprintf(stderr, "progress_run: %s\n", problem.c_str());
  } else {
    overlap::support::let_first_rank_speak();
  }
  std::exit(status);
}

std::string joined(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + ':' + second;
}

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

// As mpirun would find it: on PATH, and then in the current folder.
fs::path find_program(const std::string& name) {
  const bool is_path = name.find('/') != std::string::npos;
  const std::string search = std::getenv("PATH") != nullptr ? variable("PATH") : "/usr/bin:/bin";
  std::istringstream folders{is_path ? "." : joined(search, ".")};
  for (std::string folder; std::getline(folders, folder, ':');) {
    fs::path path = is_path ? fs::path{name} : fs::path{folder.empty() ? "." : folder} / name;
    if (is_program(path)) return path;
  }
  fail(2, "cannot run '" + name + "': no such program, or it is not executable");
}

// A 64-bit ELF file that names no loader.
bool is_static(const fs::path& program) {
  std::ifstream file{program, std::ios::binary};
  const auto read = [&](auto& record) {
    return file.read(reinterpret_cast<char*>(&record), sizeof record).good();
  };
  Elf64_Ehdr header{};
  if (!read(header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_ident[EI_CLASS] != ELFCLASS64) {
    return false;
  }
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  for (int i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    if (!read(segment) || segment.p_type == PT_INTERP) return false;
  }
  return true;
}

// The loader ignores LD_PRELOAD for these two, and so the library could not say so itself.
bool is_preloadable(const fs::path& program, const std::string& name) {
  struct stat status {};
  const bool set_id =
      stat(program.c_str(), &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)) != 0;
  if (!set_id && !is_static(program)) return true;
  if (overlap::support::launched_as_first_rank() && variable("PROGRESS_MODE") != "off") {
    std::fprintf(stderr, "progress_run: '%s' is %s, so it runs without progress\n", name.c_str(),
                 set_id ? "set-user-ID or set-group-ID" : "statically linked");
  }
  return false;
}

void export_preload() {
  std::error_code error;
  const fs::path self = fs::read_symlink("/proc/self/exe", error);
  if (error) fail(1, "cannot find its own folder through /proc: " + error.message());
  const fs::path library = self.parent_path().parent_path() / "lib/libprogress_preload.so";
  std::string entry = library;
  if (!fs::is_regular_file(library, error)) fail(1, entry + " is missing; install Overlap again");
  if (entry.find_first_of(":;") != std::string::npos) {
    fail(1, "the loader cannot use " + entry + ": move Overlap to a path without ':' or ';'");
  }
  // LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not.
  if (entry.find(' ') != std::string::npos) {
    const std::string folders = joined(variable("LD_LIBRARY_PATH"), library.parent_path());
    setenv("LD_LIBRARY_PATH", folders.c_str(), 1);
    entry = library.filename();
  }
  setenv("LD_PRELOAD", joined(entry, variable("LD_PRELOAD")).c_str(), 1);
}

}  // namespace

int main(int argc, char** argv) {
  char** command = argv + 1;
  const std::string first = argc > 1 ? *command : "";
  if (first == "-h" || first == "--help" || first == "--version") {
    std::fputs(first == "--version" ? "progress_run " OVERLAP_VERSION "\n" : kUsage, stdout);
    return 0;
  }
  if (first == "--") {
    ++command;
  } else if (first.starts_with('-')) {
    fail(2, "unknown option '" + first + "'; see progress_run --help");
  }
  if (command >= argv + argc) fail(2, "no program was given; see progress_run --help");

  const std::string name = *command;
  const fs::path program = find_program(name);
  if (is_preloadable(program, name)) export_preload();
  execvp(program.c_str(), command);
  const int error = errno;
  fail(2, "cannot run '" + name +
              "': " + (error == ENOENT ? "its interpreter is missing" : std::strerror(error)));
}
