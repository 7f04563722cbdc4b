// What the process does as the dynamic linker loads objects: it gets in front of the MPI, and of
// what the MPI calls.
#include <dlfcn.h>
#include <unistd.h>

#include "progress/loader/port.hpp"
#include "progress/process.hpp"
#include "progress/quirks/quirks.hpp"
#include "progress/quirks/ucx_flush.hpp"
#include "progress/wrappers/state.hpp"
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

[[gnu::constructor]] void at_load() { Process::instance().before_constructors(nullptr); }

}  // namespace

void Process::before_constructors(const void* address) {
  if (in_initialiser || forked_) return;
  in_initialiser = true;
  try {
    const std::lock_guard locked{load_mutex_};
    if (!saw_mpi_init_ && tracker_.load() == nullptr) find_mpi(false);
    look_at_new_objects();
    Tracker* const tracker = tracker_.load();
    if (tracker != nullptr && address != nullptr) tracker->rank_state.find_gpus(address);
  } catch (const std::exception& error) {
    keep_off(HoldsFor::rank, error.what());
  }
  in_initialiser = false;
}

void Process::find_mpi(bool even_if_off) {
  const auto mpi = loader::find_object([](const loader::Object& object) {
    const char* abi = loader::abi_of(object);
    return abi != nullptr && std::strcmp(abi, OVERLAP_ABI) == 0;
  });
  // A program may unload its MPI unused, and load it again.
  if (mpi && loader::mpi_library && mpi->base() == loader::mpi_library->base() &&
      (!mpi->contains(mpi->find("PMPI_Init")) || !off_because_.empty())) {
    return;
  }
  loader::mpi_library.reset();
  if (!mpi) return;
  preloaded_ = is_defined(loader::kPreloadMark);
  const Settings settings = read_settings(nullptr);
  if (preloaded_ && !even_if_off && settings.mode == Mode::off && settings.problem.empty()) return;
  loader::mpi_library = mpi;
  objects_seen_ = 0;
  sees_loads_ = gets_all_loads();
  off_because_ = wrap_mpi(*mpi);
}

// New objects are at the end of the list. One that is looked at twice comes to no harm.
bool Process::look_at_new_objects() {
  const unsigned long long loaded = loader::objects_ever_loaded();
  if (!loader::mpi_library || loaded == objects_seen_) return false;
  std::vector<loader::Object> objects;
  loader::for_each_object([&](const loader::Object& object) { objects.push_back(object); });
  const auto count = std::min<std::size_t>(loaded - objects_seen_, objects.size());
  objects_seen_ = loaded;
  for (const loader::Object& object : std::span{objects}.last(count)) look_at(object);
  return true;
}

void Process::look_at(const loader::Object& object) {
  RankState::after_load(object);
  quirks::after_load(object);
  for (WakeSource* source : wake_sources()) source->after_load(object);
  if (loader::is_part_of_mpi(object)) return quirks::guard_ucx_flush(object);
  if (object.file_name().starts_with("liboshmem")) {
    keep_off(HoldsFor::program,
             "Open MPI's OpenSHMEM is loaded, which runs MPI's engine past this library");
  } else if (object.find("__tsan_init") != nullptr) {
    keep_off(HoldsFor::program, "ThreadSanitizer would take its work inside MPI for races");
  }
  if (object.file_name().starts_with("libmpi")) return;
  // Fortran sets attributes without the C calls.
  using enum Destructors::Kind;
  for (const auto& [kind, name] : {std::pair{type, "mpi_type_set_attr"},
                                   {comm, "mpi_comm_set_attr"},
                                   {comm, "mpi_attr_put"}}) {
    if (!object.imports(name)) continue;
    fortran_attributes_[static_cast<int>(kind)] = true;
    if (Tracker* tracker = tracker_.load()) tracker->destructors.mark_all(kind);
  }
}

void Process::explain(const char* reason) {
  if (saw_mpi_init_ || tracker_.load() != nullptr || forked_ || std::exchange(explained_, true) ||
      read_settings(nullptr).mode == Mode::off) {
    return;
  }
  notice_once(HoldsFor::program,
              reason != nullptr ? reason
              : !off_because_.empty()
                  ? "the thread stays off: " + off_because_
                  : "MPI was initialised without passing this library, so it gave no progress");
}

}  // namespace overlap::progress

using overlap::progress::Process;

// Where the preload is there, it gets this call and passes it on; see preload/entry.cpp.
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  // Also before our own constructors, since a tool's may come first and look up MPI's functions.
  if (environ != nullptr) Process::instance().before_constructors(__builtin_return_address(0));
}

const overlap::loader::Port* progress_private_port(const char* revision) {
  static constexpr overlap::loader::Port kPort{
      .abi = OVERLAP_ABI,
      .before_constructors = [](const void* at) { Process::instance().before_constructors(at); },
      .explain = [](const char* reason) { Process::instance().explain(reason); },
      .use_wrappers = [](bool wrapped) { Process::instance().use_wrappers(wrapped); }};
  return std::strcmp(revision, overlap::loader::kPortRevision) == 0 ? &kPort : nullptr;
}
