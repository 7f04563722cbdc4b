#include "progress/preload/mpi_library.hpp"
#include "support/launchers.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>
#include <vector>

#include "progress/error.hpp"
#include "progress/mpi_family.hpp"
#include "progress/settings.hpp"

namespace overlap::preload {
namespace {

// Every MPI defines this function, and no wrapper does.
constexpr const char* kLandmark = "PMPI_Wtime";

Dl_info home_of(void* address) {
  Dl_info info{};
  if (address != nullptr) dladdr(address, &info);
  return info;
}

// Python loads MPI with local scope, where no search by name reaches it.
void* landmark_in_local_scope() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* found) {
        const std::string_view path{object->dlpi_name};
        if (path.find("mpi", path.rfind('/') + 1) != path.npos) {
          static_cast<std::vector<std::string>*>(found)->emplace_back(path);
        }
        return 0;
      },
      &paths);
  for (const std::string& path : paths) {
    void* object = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (object == nullptr) continue;
    void* landmark = dlsym(object, kLandmark);
    dlclose(object);
    if (landmark != nullptr) return landmark;
  }
  return nullptr;
}

// Null while no MPI is loaded. The handle is kept, so that MPI stays where we found it.
void* mpi_handle() {
  static std::atomic<void*> kept{nullptr};  // Every writer stores the same value.
  if (void* handle = kept.load()) return handle;
  void* landmark = dlsym(RTLD_NEXT, kLandmark);
  if (landmark == nullptr) landmark = landmark_in_local_scope();
  if (landmark != nullptr) kept = dlopen(home_of(landmark).dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  return kept.load();
}

template <class Function>
Function* in_mpi(const char* name) {
  return mpi_is_loaded() ? reinterpret_cast<Function*>(dlsym(mpi_handle(), name)) : nullptr;
}

void require_matching_mpi() {
  static std::atomic<bool> checked{false};  // Checking twice does no harm.
  if (checked.load()) return;
  auto* get_version = in_mpi<int(char*, int*)>("PMPI_Get_library_version");
  if (get_version == nullptr) {
    refuse_to_run("the program called MPI, but has loaded no shared library of MPI 3 or later", 1);
  }
  const std::string mismatch = progress::mpi_mismatch(get_version);
  if (!mismatch.empty()) refuse_to_run(mismatch, 1);
  checked = true;
}

}  // namespace

void* Symbol::resolve() {
  require_matching_mpi();
  void* address = dlsym(RTLD_NEXT, name_);
  if (address == nullptr) address = in_mpi<void>(name_);
  if (address == nullptr) {
    progress::notice(std::string{"the program called "} + name_ + ", which its MPI lacks");
    std::_Exit(1);
  }
  address_.store(address, std::memory_order_relaxed);
  return address;
}

bool Symbol::next_is_tool() {
  return home_of(next<void>()).dli_fbase != home_of(in_mpi<void>(kLandmark)).dli_fbase;
}

bool mpi_is_loaded() { return mpi_handle() != nullptr; }

bool mpi_was_initialized() {
  int initialized = 0;
  if (auto* ask = in_mpi<int(int*)>("PMPI_Initialized")) ask(&initialized);
  return initialized != 0;
}

// The global scope comes first: a program may hold the copy of the variable that MPI itself uses.
void* find_mpi_variable(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  return address != nullptr ? address : in_mpi<void>(name);
}

void refuse_to_run(const std::string& problem, int status) {
  if (support::launched_as_first_rank() || progress::read_settings(nullptr).local) {
    progress::notice(problem);
  } else {
    support::let_first_rank_speak();
  }
  std::fflush(nullptr);
  std::_Exit(status);
}

}  // namespace overlap::preload
