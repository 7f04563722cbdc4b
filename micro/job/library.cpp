#include "micro/job/library.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "micro/job/mpi.hpp"
#include "progress/loader/patch.hpp"

namespace overlap::micro {
namespace {

// By coreutils, which spares every benchmark a link to a cryptography library that an MPI may bring
// another version of. The child gets no environment, and so no LD_PRELOAD.
std::string sha256_of(const std::string& path) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error{errno, std::system_category()};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, path.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  std::string program = "sha256sum";
  const std::array<char*, 2> words{program.data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), &words[1]);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error == 0) waitpid(child, nullptr, 0);
  std::string digits(64, ' ');
  const bool whole = read(ends[0], digits.data(), digits.size()) == std::ssize(digits);
  close(ends[0]);
  if (!whole) throw UsageError{fmt::format("cannot run sha256sum on {}", path)};
  return digits;
}

loader::Object object_of(const link_map& map) {
  return *loader::find_object([&](const loader::Object& each) { return each.contains(map.l_ld); });
}

UsageError for_another_mpi(const std::string& path) {
  return UsageError{fmt::format("{} was built for another MPI; build it with the mpicc of {}", path,
                                mpi_version())};
}

}  // namespace

Library::Library(const std::string& name, const std::string& path)
    : file_{name, std::filesystem::absolute(path).lexically_normal()} {
  const char* const absolute = file_.path.c_str();
  if (std::error_code error; !std::filesystem::is_regular_file(absolute, error)) {
    throw UsageError{fmt::format("cannot load {}: there is no such file", absolute)};
  }
  handle_ = dlopen(absolute, RTLD_NOW | RTLD_NOLOAD);
  const bool is_new = handle_ == nullptr;
  if (is_new) handle_ = dlopen(absolute, RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr) {
    const std::string cause = dlerror();
    if (cause.find("undefined symbol: ompi_") != cause.npos) throw for_another_mpi(absolute);
    throw UsageError{fmt::format("cannot load {} as a shared library: {}", absolute, cause)};
  }
  dlinfo(handle_, RTLD_DI_LINKMAP, &map_);
  for (const link_map* each = map_; is_new && each != nullptr; each = each->l_next) {
    new_objects_.push_back(each);
  }
  if (!suits_our_mpi()) {
    dlclose(handle_);  // With its MPI, before ours starts.
    throw for_another_mpi(absolute);
  }
  file_.sha256 = sha256_of(absolute);
}

bool Library::suits_our_mpi() const {
  // Every MPI's library defines this, and no profiler does.
  constexpr const char* kLandmark = "PMPI_T_init_thread";
  if (void* linked = dlsym(handle_, kLandmark)) return linked == dlsym(RTLD_DEFAULT, kLandmark);
#ifdef OPEN_MPI
  // It links no MPI. Open MPI's handles are addresses, so code for it refers to some ompi_ name.
  const loader::Object object = object_of(*map_);
  return object.imports("ompi_") || !(object.imports("MPI_") || object.imports("PMPI_"));
#else
  return true;
#endif
}

void* Library::own_symbol(const char* symbol) const {
  void* const address = dlsym(handle_, symbol);
  Dl_info info{};
  void* home = nullptr;
  return dladdr1(address, &info, &home, RTLD_DL_LINKMAP) != 0 && home == map_ ? address : nullptr;
}

UsageError Library::missing(const char* symbol) const {
  return UsageError{fmt::format(
      "{} does not export {}; it must be a C function (extern \"C\" in C++) that is neither static "
      "nor hidden",
      file_.path, symbol)};
}

void Library::bind_to_itself(std::string_view prefix) const {
  for (const link_map* map : new_objects_) {
    const loader::Object object = object_of(*map);
    std::vector<loader::Hook> hooks;
    object.for_each_import([&](const char* name, void** slot) {
      if (!std::string_view{name}.starts_with(prefix)) return;
      void* const bound = dlsym(RTLD_DEFAULT, name);
      void* const own = dlsym(handle_, name);
      if (own != nullptr && own != bound && *slot == bound) hooks.emplace_back(name, own);
    });
    if (!hooks.empty() && !loader::hook_imports(object, hooks, true)) {
      throw UsageError{fmt::format("{} would reach libprogress's {} in place of its own: {}",
                                   object.path(), hooks.front().name, std::strerror(errno))};
    }
  }
}

}  // namespace overlap::micro
