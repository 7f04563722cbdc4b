#include "progress/process/loads.hpp"

#include <dlfcn.h>

#include "progress/base/settings.hpp"
#include "progress/loader/port.hpp"
#include "progress/quirks/ucx_flush.hpp"
#include "progress/tracking/destructors.hpp"
#include "progress/wake/source.hpp"
#include "progress/wrappers/handlers.hpp"
#include "progress/wrappers/wrappers.hpp"

namespace overlap::progress {
namespace {

bool is_defined(const char* name) {
  const bool found = dlsym(RTLD_DEFAULT, name) != nullptr;
  dlerror();  // The program must not read it.
  return found;
}

// A dlopen of our own would bring us here again.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool in_initialiser = false;

// Not if only a plug-in's local scope has us, or the program was built for gprof.
bool gets_all_loads() {
  // By dladdr, since the preload hides from the list of objects until its constructor has run.
  const auto definer = [global = dlopen(nullptr, RTLD_LAZY)](const char* name) {
    Dl_info found{};
    const void* address = dlsym(global, name);
    dlerror();
    return address != nullptr && dladdr(address, &found) != 0 ? found.dli_fbase : nullptr;
  };
  const void* first = definer("__gmon_start__");
  return first != nullptr &&
         (first == definer(loader::kPreloadMark) || first == definer("progress_private_port"));
}

void look_at(const loader::Object& object) {
  RankState::after_load(object);
  hook_fortran_handlers(object);
  for (WakeSource* source : wake_sources()) source->after_load(object);
  if (loader::is_part_of_mpi(object)) {
    return quirks::guard_ucx_flush(object, [] {
      return this_thread.caller != nullptr && this_thread.caller->now().role() == Role::access;
    });
  }
  if (object.file_name().starts_with("liboshmem")) {
    keep_thread_off("Open MPI's OpenSHMEM is loaded, which runs MPI's engine past this library");
  } else if (object.find("__tsan_init") != nullptr) {
    keep_thread_off("ThreadSanitizer would take its work inside MPI for races");
  }
  if (object.file_name().starts_with("libmpi")) return;
  // Fortran sets attributes without the C calls.
  using enum Destructors::Kind;
  for (const auto& [kind, name] : {std::pair{type, "mpi_type_set_attr"},
                                   {comm, "mpi_comm_set_attr"},
                                   {comm, "mpi_attr_put"}}) {
    if (object.imports(name)) instance<Destructors>().expect_attributes(kind, true);
  }
}

}  // namespace

void Loads::before_constructors(const void* address) {
  if (in_initialiser || frozen_) return;
  in_initialiser = true;
  try {
    const std::lock_guard locked{mutex_};
    if (!settled_) find_mpi(false);
    look_at_new_objects();
    if (mpi_handle_ != nullptr && address != nullptr) RankState::find_gpus(address);
  } catch (const std::exception& error) {
    instance<Veto>().keep_off(HoldsFor::rank, error.what());
  }
  in_initialiser = false;
}

void Loads::require_mpi() {
  if (const std::lock_guard locked{mutex_}; !loader::mpi_library) find_mpi(true);
}

void Loads::find_mpi(bool even_if_off) {
  const auto mpi = loader::find_object([](const loader::Object& object) {
    const char* abi = loader::abi_of(object);
    return abi != nullptr && std::strcmp(abi, OVERLAP_ABI) == 0;
  });
  // A program may unload its MPI unused, and load it again.
  if (mpi && loader::mpi_library && mpi->base() == loader::mpi_library->base() &&
      (!mpi->contains(mpi->find("PMPI_Init")) || !problem_.empty())) {
    return;
  }
  loader::mpi_library.reset();
  if (!mpi) return;
  preloaded_ = is_defined(loader::kPreloadMark);
  if (preloaded_ && !even_if_off && read_settings(nullptr).mode == Mode::off) return;
  loader::mpi_library = mpi;
  objects_seen_ = 0;
  hears_of_all_ = gets_all_loads();
  problem_ = wrap_mpi(*mpi);
  if (!problem_.empty()) keep_thread_off(problem_);
}

// New objects are at the end of the list. One that is looked at twice comes to no harm.
bool Loads::look_at_new_objects() {
  const std::lock_guard locked{mutex_};
  const unsigned long long loaded = loader::objects_ever_loaded();
  if (!loader::mpi_library || loaded == objects_seen_) return false;
  std::vector<loader::Object> objects;
  loader::for_each_object([&](const loader::Object& object) { objects.push_back(object); });
  const auto count = std::min<std::size_t>(loaded - objects_seen_, objects.size());
  objects_seen_ = loaded;
  for (const loader::Object& object : std::span{objects}.last(count)) look_at(object);
  return true;
}

void Loads::look_for_new_objects() {
  if (!hears_of_all_ && look_at_new_objects()) RankState::find_gpus();
}

void Loads::keep() {
  settle();
  mpi_handle_ = dlopen(loader::mpi_library->path(), RTLD_LAZY | RTLD_NOLOAD);
  RankState::find_gpus();
  look_at_new_objects();
}

void Loads::let_go() {
  if (void* handle = std::exchange(mpi_handle_, nullptr)) dlclose(handle);
}

}  // namespace overlap::progress
