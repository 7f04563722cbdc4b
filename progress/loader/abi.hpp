// Finds the program's MPI at run time, and tells its ABI. No library of ours is linked to an MPI.
// The front shares this, so it uses nothing of the C++ library.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <climits>
#include <cstdio>
#include <cstring>
#include <string_view>

namespace overlap::loader {

// Every MPI defines this function, and no wrapper does.
inline constexpr const char* kLandmark = "PMPI_Wtime";

inline Dl_info home_of(const void* address) {
  Dl_info info{"", nullptr, nullptr, nullptr};
  if (address != nullptr) dladdr(address, &info);
  return info;
}

inline bool same_home(const void* one, const void* other) {
  return one != nullptr && home_of(one).dli_fbase == home_of(other).dli_fbase;
}

inline const char* file_name(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash != nullptr ? slash + 1 : path;
}

// In an object that is loaded, whatever its scope, or in what that object needs.
inline void* find_from(const char* path, const char* name) {
  void* object = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (object == nullptr) return nullptr;
  void* address = dlsym(object, name);
  dlclose(object);
  return address;
}

// The same, from the first object that has `part` in its file's name and leads to a definition.
inline void* find_in_loaded(const char* part, const char* name) {
  struct Search {
    const char* part;
    int skip;
    char path[PATH_MAX];
  };
  // One object at a time, since dlopen must not be called under the lock of the walk.
  const auto copy_path = [](dl_phdr_info* object, std::size_t, void* data) {
    auto& search = *static_cast<Search*>(data);
    if (std::strstr(file_name(object->dlpi_name), search.part) == nullptr) return 0;
    if (search.skip-- > 0) return 0;
    return std::snprintf(search.path, sizeof search.path, "%s", object->dlpi_name);
  };
  for (int skip = 0;; ++skip) {
    Search search{part, skip, {}};
    if (dl_iterate_phdr(copy_path, &search) == 0) return nullptr;
    if (void* address = find_from(search.path, name)) return address;
  }
}

// Null while no MPI is loaded. Python loads it with local scope, where only a handle reaches it.
inline void* in_mpi(const char* name) {
  // Never closed, so that MPI stays where we found it. Every writer stores the same value.
  static constinit std::atomic<void*> handle{nullptr};
  if (handle.load() == nullptr) {
    void* landmark = dlsym(RTLD_NEXT, kLandmark);
    if (landmark == nullptr) landmark = find_in_loaded("mpi", kLandmark);
    if (landmark == nullptr) return nullptr;
    handle = dlopen(home_of(landmark).dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }
  return handle.load() != nullptr ? dlsym(handle.load(), name) : nullptr;
}

// Null while no MPI is loaded. By symbols, because version strings mislead: Fujitsu's MPI has Open
// MPI's ABI under a name of its own, and MPICH's libmpi_abi has MPICH's name and another ABI.
inline const char* running_abi() {
  const void* landmark = in_mpi(kLandmark);
  if (landmark == nullptr) return nullptr;
  const auto defines = [&](const char* name) { return same_home(in_mpi(name), landmark); };
  if (defines("MPIR_Dup_fn")) return "mpich";
  // The standard ABI has no conversions to Fortran's handles.
  if (defines("MPI_Abi_get_version") && !defines("MPI_Comm_c2f")) return "standard";
  return in_mpi("ompi_mpi_comm_world") != nullptr ? "openmpi" : "other";
}

inline const char* abi_title(const char* abi) {
  const std::string_view name = abi;
  if (name == "mpich") return "MPICH's ABI";
  if (name == "openmpi") return "Open MPI's ABI";
  return name == "standard" ? "the standard ABI" : "an unknown ABI";
}

// The UCX function that `caller` would have reached without us. A process may hold two UCXs, so
// this follows the loader's search for a function that we do not define.
inline void* in_ucx_of(const void* caller, const char* name) {
  constexpr const char* kUcxLandmark = "ucp_worker_progress";
  void* landmark = dlsym(RTLD_DEFAULT, kUcxLandmark);
  if (landmark == nullptr) landmark = find_from(home_of(caller).dli_fname, kUcxLandmark);
  void* address = landmark != nullptr ? find_from(home_of(landmark).dli_fname, name) : nullptr;
  return address != nullptr ? address : find_in_loaded("libucp", name);
}

}  // namespace overlap::loader
